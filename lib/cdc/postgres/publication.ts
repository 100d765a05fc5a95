import type { Client } from 'pg';
import { CdcSetupError } from '../cdc-setup.error.js';
import type { Change } from '../change.js';
import type { FollowedTable } from '../sources/change-source.js';
import { findPublication, findTables, publishStatement } from './postgres-catalog.js';
import { checkPostgres } from './postgres-checks.js';

/** The shape of each mapped table that exists. */
export type Shapes = Partial<Record<string, string>>;

/**
 * Publishes the mapped tables that are not published yet, such as one that a migration has
 * replaced. One that cannot be published gives a gap, and does not hold up the others.
 */
export async function publishTables(
  db: Client,
  followed: readonly FollowedTable[],
  publication: string,
): Promise<{ shapes: Shapes; gaps: Change[] }> {
  const gaps: Change[] = [];
  let tables = await findTables(db, followed, publication);
  const unpublished = tables.filter((table) => !table.isPublished);
  for (const table of unpublished) {
    const exists = (await findPublication(db, publication)) !== undefined;
    try {
      // Publishing a table that has no replica identity would make the application's updates fail.
      await checkPostgres(db, [{ name: table.name, columns: [] }], publication);
      await db.query(publishStatement(db.escapeIdentifier(publication), exists, [table]));
    } catch (error) {
      if (!(error instanceof CdcSetupError) || !exists) throw error;
      gaps.push({ kind: 'gap', table: table.name, problem: error.problems.join(' ') });
    }
  }
  if (unpublished.length > 0) tables = await findTables(db, followed, publication);
  return { shapes: Object.fromEntries(tables.map(({ name, shape }) => [name, shape])), gaps };
}

/** The tables that were created, replaced, altered or dropped. */
export function reshaped(former: Shapes, current: Shapes): Change[] {
  return Object.keys({ ...former, ...current })
    .filter((table) => former[table] !== current[table])
    .map((table) => ({ kind: 'table', table }));
}
