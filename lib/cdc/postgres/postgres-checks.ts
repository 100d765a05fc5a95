import type { Client } from 'pg';
import { refuse } from '../cdc-setup.error.js';
import type { FollowedTable } from '../sources/change-source.js';
import { unknownColumns } from '../sources/connection.js';
import {
  findPublication,
  findTables,
  type PostgresTable,
  publishStatement,
} from './postgres-catalog.js';

interface Settings {
  version: number;
  walLevel: string;
  standbys: string;
  mayCreate: boolean;
}

/** Names every setting of the server, the tables and the publication that must change. */
export async function checkPostgres(
  db: Client,
  followed: readonly FollowedTable[],
  publicationName: string,
): Promise<void> {
  const { rows } = await db.query<Settings>(
    `SELECT current_setting('server_version_num')::int AS version,
       current_setting('wal_level') AS "walLevel",
       current_setting('synchronous_standby_names') AS standbys,
       has_database_privilege(current_database(), 'CREATE') AS "mayCreate"`,
  );
  const [{ version, walLevel, standbys, mayCreate }] = rows as [Settings];
  refuse([version < 130_000 && 'PostgreSQL 13 or later is needed.']);

  const tables = await findTables(db, followed, publicationName);
  const publication = await findPublication(db, publicationName);
  const unpublished = tables.filter((table) => table.isLogged && !table.isPublished);
  const mayPublish = (publication?.isOwned ?? mayCreate) && unpublished.every((it) => it.isOwned);
  const quoted = db.escapeIdentifier(publicationName);

  refuse([
    walLevel !== 'logical' && `Set wal_level=logical (it is ${walLevel}) and restart the server.`,
    standbys.includes('*') &&
      'Name the standbys in synchronous_standby_names: with *, commits could wait for the cache.',
    ...followed.flatMap(({ name, columns }) => {
      const table = tables.find((found) => found.name.toLowerCase() === name.toLowerCase());
      return table ? tableProblems(table, columns) : `There is no table ${name} in this database.`;
    }),
    publication?.publishesAll === false &&
      `Run: ALTER PUBLICATION ${quoted} SET (publish = 'insert, update, delete, truncate')`,
    publication?.viaRoot === false &&
      tables.some((table) => table.isPartitioned) &&
      `Run: ALTER PUBLICATION ${quoted} SET (publish_via_partition_root = true)`,
    unpublished.length > 0 &&
      !mayPublish &&
      `The user may not publish the tables. Have their owner run: ${publishStatement(quoted, !!publication, unpublished)}`,
  ]);
}

function tableProblems(table: PostgresTable, read: readonly string[]): (string | false)[] {
  const { name, quoted, columns, identity } = table;
  if (!table.isLogged)
    return [`${name} is a view, or an unlogged or foreign table: it has no log.`];

  const remedy = `Run: ALTER TABLE ${quoted} REPLICA IDENTITY FULL${table.isPartitioned ? ', and the same for each partition' : ''}`;
  const missing = read.filter((column) => columns.includes(column) && !identity.includes(column));
  return [
    ...unknownColumns(name, read, columns),
    table.hasRowFilter && `The publication filters the rows of ${name}. Remove its WHERE clause.`,
    identity.length === 0
      ? `${name} has no replica identity, so publishing it would make its updates fail. ${remedy}`
      : missing.length > 0 &&
        `A rule of ${name} reads ${missing.join(', ')}, which its old rows do not carry. ${remedy}`,
  ];
}
