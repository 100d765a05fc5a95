import { isDeepStrictEqual } from 'node:util';
import type { Change, Row, RowChange } from '../change.js';
import { type Cascade, nameOf } from './mysql-catalog.js';

/** The parts of a binlog reader's row event that matter here. */
export interface RowsEvent {
  getEventName(): string;
  readonly tableId: number;
  readonly tableMap: Record<
    number,
    { parentSchema: string; tableName: string; columns?: { name: string }[] }
  >;
  readonly rows: readonly Row[];
  readonly columns_present_bitmap?: Buffer;
  readonly columns_present_bitmap2?: Buffer;
}

/** The changes in a row event, with those that it may have caused through foreign keys. */
export function changesOf(event: RowsEvent, cascades: readonly Cascade[]): Change[] {
  const { parentSchema, tableName, columns = [] } = event.tableMap[event.tableId] ?? {};
  const table = `${parentSchema ?? ''}.${tableName ?? ''}`;
  const first = keepPresent(columns, event.columns_present_bitmap);
  const second = keepPresent(columns, event.columns_present_bitmap2);
  const type = event.getEventName();

  const rows = event.rows.map((row): RowChange => {
    if (type === 'writerows') return { kind: 'row', table, after: first(row) };
    if (type === 'deleterows') return { kind: 'row', table, before: first(row) };
    const before = first(row.before as Row);
    return { kind: 'row', table, before, after: second(row.after as Row, before) };
  });
  const hidden = cascades
    .filter((key) => nameOf(key.parent) === table && rows.some((row) => mayFire(key, row)))
    .map(({ reaches }): Change => ({ kind: 'table', table: reaches }));
  return hidden.length === 0 ? rows : [...rows, ...hidden];
}

/** A session can set a smaller `binlog_row_image` for itself. What it left out arrives as null. */
function keepPresent(
  columns: readonly { name: string }[],
  bitmap: Buffer | undefined,
): (row: Row, unchanged?: Row) => Row {
  const absent = bitmap
    ? columns.filter((_, i) => !(bitmap.readUInt8(i >> 3) & (1 << (i & 7))))
    : [];
  if (absent.length === 0) return (row) => row;
  return (row, unchanged) => ({
    ...row,
    ...Object.fromEntries(absent.map(({ name }) => [name, unchanged?.[name]])),
  });
}

function mayFire({ onDelete, onUpdateOf }: Cascade, { before, after }: RowChange): boolean {
  if (!before) return false;
  if (!after) return onDelete;
  return onUpdateOf.some((column) => !isDeepStrictEqual(before[column], after[column]));
}
