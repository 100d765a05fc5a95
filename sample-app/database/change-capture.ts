import type { DynamicModule } from '@nestjs/common';
import { CdcModule, postgresWal } from 'nestjs-breakwater/cdc';
import type { User } from '../permissions/accounts.js';
import { tagsOfUser } from '../permissions/permissions.service.js';

/** Invalidates what any writer changes, be it a migration or someone in psql. */
export function captureChanges(databaseUrl: string): DynamicModule {
  return CdcModule.forRoot({
    source: postgresWal(databaseUrl),
    tables: {
      'sample_shop.products': [
        { name: 'product', key: (row) => Number(row.id), tags: ['catalogue'] },
        { name: 'price', key: (row) => Number(row.id) },
      ],
      'sample_shop.grants': {
        tags: (row) => tagsOfUser(row.user_name as User),
        taggedCaches: ['permissions', 'me'],
      },
    },
  });
}
