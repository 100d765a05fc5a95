import { PGlite } from '@electric-sql/pglite';
import { Logger, type OnApplicationShutdown } from '@nestjs/common';
import { drizzle as onPostgres } from 'drizzle-orm/node-postgres';
import type { PgDatabase, PgQueryResultHKT } from 'drizzle-orm/pg-core';
import { drizzle as onPglite } from 'drizzle-orm/pglite';
import pg from 'pg';
import { CREATE_AND_SEED } from './seed.js';

/** Drizzle on PostgreSQL or, without a URL, on PGlite. */
export class Database implements OnApplicationShutdown {
  readonly orm: PgDatabase<PgQueryResultHKT>;
  private readonly close: () => Promise<void>;

  private constructor(url: string | undefined) {
    if (url) {
      const pool = new pg.Pool({ connectionString: url, connectionTimeoutMillis: 10_000 });
      pool.on('error', (error) => Logger.warn(error.message, Database.name));
      this.orm = onPostgres(pool);
      this.close = () => pool.end();
    } else {
      const pglite = new PGlite();
      this.orm = onPglite(pglite);
      this.close = () => pglite.close();
    }
  }

  static async open(url: string | undefined): Promise<Database> {
    const database = new Database(url);
    await database.orm.transaction((transaction) => transaction.execute(CREATE_AND_SEED));
    return database;
  }

  onApplicationShutdown(): Promise<void> {
    return this.close();
  }
}
