import type { Client } from 'pg';

/** What the catalog says of a mapped table, together with its partitions. */
export interface PostgresTable {
  /** `schema.table`. */
  readonly name: string;
  /** The same, quoted for SQL. */
  readonly quoted: string;
  /** Views, and unlogged and foreign tables, write no changes to the log. */
  readonly isLogged: boolean;
  readonly isOwned: boolean;
  readonly isPublished: boolean;
  readonly isPartitioned: boolean;
  readonly hasRowFilter: boolean;
  /** The columns that new rows carry. */
  readonly columns: string[];
  /** The columns that old rows carry: its replica identity. */
  readonly identity: string[];
  /** Changes when the table is replaced, rewritten, altered, repartitioned or published anew. */
  readonly shape: string;
}

const TABLES = `
  SELECT n.nspname || '.' || c.relname AS name,
    format('%I.%I', n.nspname, c.relname) AS quoted,
    c.relkind IN ('r', 'p') AND c.relpersistence = 'p' AS "isLogged",
    pg_has_role(c.relowner, 'USAGE') AS "isOwned",
    c.relkind = 'p' AS "isPartitioned",
    published.tablename IS NOT NULL AS "isPublished",
    to_jsonb(published) ->> 'rowfilter' IS NOT NULL AS "hasRowFilter",
    coalesce(columns.names, '{}') AS columns,
    ARRAY(
      SELECT name FROM unnest(columns.names) name WHERE NOT EXISTS (
        SELECT FROM pg_class part WHERE part.oid = ANY (tree.oids) AND part.relreplident <> 'f'
        AND NOT EXISTS (
          SELECT FROM pg_index i
          JOIN pg_attribute a ON a.attrelid = i.indrelid
            AND a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])
          WHERE i.indrelid = part.oid AND a.attname = name AND i.indimmediate AND CASE part.relreplident
            WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident ELSE false END))
    ) AS identity,
    md5(concat_ws('|', c.oid, tree.files, columns.types, published::text, (
      SELECT concat_ws(',', p.oid, p.xmin, r.oid) FROM pg_publication p
      LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
      WHERE p.pubname = $2
    ))) AS shape
  FROM pg_class c
  JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN pg_publication_tables published
    ON (published.pubname, published.schemaname, published.tablename) = ($2, n.nspname, c.relname)
  CROSS JOIN LATERAL (
    SELECT array_agg(attname::text ORDER BY attnum) FILTER (WHERE attgenerated = '') AS names,
      array_agg((attnum, attname, atttypid, atttypmod)::text ORDER BY attnum) AS types
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
  ) columns
  CROSS JOIN LATERAL (
    SELECT array_agg(oid) AS oids, array_agg(relfilenode ORDER BY oid) AS files FROM pg_class
    WHERE oid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))
  ) tree
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(n.nspname || '.' || c.relname) = ANY ($1)`;

/** Finds the tables, whatever the letter case of their names. */
export async function findTables(
  db: Client,
  followed: readonly { name: string }[],
  publication: string,
): Promise<PostgresTable[]> {
  const names = followed.map(({ name }) => name.toLowerCase());
  return (await db.query<PostgresTable>(TABLES, [names, publication])).rows;
}

/** What the catalog says of a publication. */
export interface Publication {
  readonly isOwned: boolean;
  readonly publishesAll: boolean;
  readonly viaRoot: boolean;
}

/** Finds a publication by its name. */
export async function findPublication(db: Client, name: string): Promise<Publication | undefined> {
  const { rows } = await db.query<Publication>(
    `SELECT pg_has_role(pubowner, 'USAGE') AS "isOwned", pubviaroot AS "viaRoot",
       pubinsert AND pubupdate AND pubdelete AND pubtruncate AS "publishesAll"
     FROM pg_publication WHERE pubname = $1`,
    [name],
  );
  return rows[0];
}

/** The statement that publishes these tables. Partitions then report under their table's name. */
export function publishStatement(
  quotedName: string,
  exists: boolean,
  tables: readonly PostgresTable[],
): string {
  const list = tables.map(({ quoted }) => `ONLY ${quoted}`).join(', ');
  return exists
    ? `ALTER PUBLICATION ${quotedName} ADD TABLE ${list}`
    : `CREATE PUBLICATION ${quotedName} FOR TABLE ${list} WITH (publish_via_partition_root = true)`;
}

/** Whether a snapshot taken now sees all these transactions, given by their 32-bit ids. */
export async function areVisible(db: Client, xids: readonly number[]): Promise<boolean> {
  const { rows } = await db.query<{ snapshot: string }>(
    'SELECT pg_current_snapshot()::text AS snapshot',
  );
  const [, next = '', running = ''] = rows[0]?.snapshot.split(':') ?? [];
  const shorten = (xid: string): number => Number(BigInt.asIntN(32, BigInt(xid)));
  const hidden = new Set(running.split(',').filter(Boolean).map(shorten));
  const firstUnseen = shorten(next);
  // Ids wrap around, so "before" is the sign of their 32-bit difference.
  return xids.every((xid) => ((xid - firstUnseen) | 0) < 0 && !hidden.has(xid));
}
