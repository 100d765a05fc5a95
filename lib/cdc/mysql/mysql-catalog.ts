import type { Connection, RowDataPacket } from 'mysql2/promise';
import { SILENCE_MS } from '../sources/connection.js';

/** A table as the server spells it. */
export interface MysqlTable {
  readonly schema: string;
  readonly name: string;
  /** Data types by column. */
  readonly columns: Record<string, string>;
  readonly isView: boolean;
}

/** A foreign key through which InnoDB changes a mapped table and logs nothing of it. */
export interface Cascade {
  readonly constraint: string;
  readonly parent: Pick<MysqlTable, 'schema' | 'name'>;
  /** The mapped table that it reaches, directly or through further keys. */
  readonly reaches: string;
  readonly onDelete: boolean;
  /** The parent's columns whose change cascades. */
  readonly onUpdateOf: readonly string[];
}

const NAME = '`(?:[^`]|``)+`';
const FOREIGN_KEY = new RegExp(
  `^ *CONSTRAINT (${NAME}) FOREIGN KEY .*? REFERENCES (?:(${NAME})\\.)?(${NAME}) \\((.*)\\)(.*)$`,
  'gm',
);
const unquote = (name: string): string => name.slice(1, -1).replaceAll('``', '`');

/** `schema.table`. */
export function nameOf({ schema, name }: Cascade['parent']): string {
  return `${schema}.${name}`;
}

/** Runs a query that must not hang. */
export async function select<T>(db: Connection, sql: string, values: unknown[] = []): Promise<T[]> {
  const [rows] = await db.query<RowDataPacket[]>({ sql, timeout: SILENCE_MS }, values);
  return rows as T[];
}

/** Runs `SHOW STATUS` or `SHOW VARIABLES`. */
export async function show(db: Connection, sql: string): Promise<Partial<Record<string, string>>> {
  const rows = await select<{ Variable_name: string; Value: string }>(db, sql);
  return Object.fromEntries(rows.map((row) => [row.Variable_name.toLowerCase(), row.Value]));
}

/** Finds the tables that the user may read, whatever the letter case of `names`. */
export async function findTables(db: Connection, names: readonly string[]): Promise<MysqlTable[]> {
  const found = await select<{ db: string; name: string; type: string }>(
    db,
    `SELECT TABLE_SCHEMA AS db, TABLE_NAME AS name, TABLE_TYPE AS type FROM information_schema.TABLES
     WHERE LOWER(CONCAT(TABLE_SCHEMA, '.', TABLE_NAME)) IN (?) ORDER BY 1, 2`,
    [names.map((name) => name.toLowerCase())],
  );
  return Promise.all(
    found.map(async ({ db: schema, name, type }) => {
      const columns = await select<{ name: string; type: string }>(
        db,
        `SELECT COLUMN_NAME AS name, DATA_TYPE AS type FROM information_schema.COLUMNS
         WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION`,
        [schema, name],
      );
      const types = Object.fromEntries(columns.map((column) => [column.name, column.type]));
      return { schema, name, columns: types, isView: type === 'VIEW' };
    }),
  );
}

/** Walks from each table up its cascading foreign keys. */
export async function findCascades(
  db: Connection,
  tables: readonly MysqlTable[],
): Promise<Cascade[]> {
  const cascades: Cascade[] = [];
  for (const table of tables.filter(({ isView }) => !isView)) {
    // A map's iterator also visits what is added on the way.
    const lineage = new Map<string, Cascade['parent']>([[nameOf(table), table]]);
    for (const child of lineage.values()) {
      for (const key of await cascadingKeysOf(db, child)) {
        cascades.push({ ...key, reaches: nameOf(table) });
        lineage.set(nameOf(key.parent), key.parent);
      }
    }
  }
  return cascades;
}

// MariaDB's information_schema hides constraints from a user who can only SELECT.
async function cascadingKeysOf(
  db: Connection,
  child: Cascade['parent'],
): Promise<Omit<Cascade, 'reaches'>[]> {
  await select(db, "SET SESSION sql_mode = '', sql_quote_show_create = 1");
  const [created] = await select<{ 'Create Table': string }>(db, 'SHOW CREATE TABLE ??.??', [
    child.schema,
    child.name,
  ]).catch((error: unknown) => {
    // With foreign_key_checks off, as in a restore, a parent can be dropped before its children.
    if ((error as { code?: string }).code !== 'ER_NO_SUCH_TABLE') throw error;
    return [];
  });
  return [...(created?.['Create Table'] ?? '').matchAll(FOREIGN_KEY)]
    .map(([, constraint = '', schema, name = '', columns = '', actions = '']) => ({
      constraint: unquote(constraint),
      parent: { schema: schema ? unquote(schema) : child.schema, name: unquote(name) },
      onDelete: /ON DELETE (CASCADE|SET)/.test(actions),
      onUpdateOf: /ON UPDATE (CASCADE|SET)/.test(actions)
        ? (columns.match(new RegExp(NAME, 'g')) ?? []).map(unquote)
        : [],
    }))
    .filter((key) => key.onDelete || key.onUpdateOf.length > 0);
}
