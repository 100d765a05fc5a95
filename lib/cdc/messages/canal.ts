import type { Change } from '../change.js';
import { type Fields, isFields, readRow } from './fields.js';

const INTEGER_TYPE = /^(?:tiny|small|medium|big)?int(?:eger)?\b/i;

/** The table that a Canal message is about, if it says so. */
export function canalTable({ database, table }: Fields): string | undefined {
  const named = typeof database === 'string' && typeof table === 'string' && database && table;
  return named ? `${database}.${table}` : undefined;
}

/** Decodes one of Canal's flat messages (`canal.mq.flatMessage=true`). */
export function decodeCanal(message: Fields): Change[] {
  const { data, old, sql, database, isDdl, mysqlType } = message;
  const type = String(message.type).toUpperCase();
  const table = canalTable(message);
  const statement: Change[] =
    typeof sql === 'string' && sql !== ''
      ? [{ kind: 'statement', sql, schema: typeof database === 'string' ? database : undefined }]
      : [];

  if (isDdl === true || type === 'TRUNCATE') {
    return table === undefined ? statement : [{ kind: 'table', table }, ...statement];
  }
  // QUERY is the text of a statement whose rows follow; TiCDC adds watermarks to the format.
  if (type === 'QUERY' || type === 'TIDB_WATERMARK') return [];
  if (data == null && statement.length > 0) return statement;
  if (table === undefined) throw new Error('it names no database and table');
  if (!Array.isArray(data)) throw new Error('its "data" is not a list of rows');

  // Canal sends every value as text. Integers come back as the other sources give them.
  const convert = (value: unknown, column: string): unknown => {
    const isInteger = isFields(mysqlType) && INTEGER_TYPE.test(String(mysqlType[column]));
    if (!isInteger || typeof value !== 'string' || !/^-?\d+$/.test(value)) return value;
    return Number.isSafeInteger(Number(value)) ? Number(value) : value.replace(/^0+/, '');
  };

  return data.map((fields: unknown, index): Change => {
    const row = readRow(fields, convert);
    if (type === 'INSERT') return { kind: 'row', table, after: row };
    if (type === 'DELETE') return { kind: 'row', table, before: row };
    if (type !== 'UPDATE') throw new Error('its "type" is not known');
    // "old" holds only the columns that changed.
    const changed: unknown = Array.isArray(old) ? old[index] : undefined;
    const before = changed == null ? {} : { ...row, ...readRow(changed, convert) };
    return { kind: 'row', table, before, after: row };
  });
}
