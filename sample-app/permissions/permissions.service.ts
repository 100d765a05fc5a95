import { Injectable } from '@nestjs/common';
import { and, eq } from 'drizzle-orm';
import { Cached, Invalidate } from 'nestjs-breakwater';
import { Database } from '../database/database.js';
import { grants } from '../database/schema.js';
import type { Permission, User } from './accounts.js';

/** Carried by whatever is cached about a user. */
export const tagsOfUser = (user: User): string[] => [`user:${user}`];

/** Safe to cache for an hour: once a revoke has returned, no instance grants that permission. */
@Injectable()
export class PermissionsService {
  constructor(private readonly db: Database) {}

  @Cached({ name: 'permissions', ttl: '1h', tags: tagsOfUser })
  async of(user: User): Promise<string[]> {
    const rows = await this.db.orm.select().from(grants).where(eq(grants.user, user));
    return rows.map(({ permission }) => permission).sort();
  }

  @Invalidate({ tags: tagsOfUser })
  async grant(user: User, permission: Permission): Promise<void> {
    await this.db.orm.insert(grants).values({ user, permission }).onConflictDoNothing();
  }

  @Invalidate({ tags: tagsOfUser })
  async revoke(user: User, permission: Permission): Promise<void> {
    await this.db.orm
      .delete(grants)
      .where(and(eq(grants.user, user), eq(grants.permission, permission)));
  }
}
