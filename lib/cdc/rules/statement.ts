import type { StatementChange } from '../change.js';

const LEADING_COMMENTS = /^(?:\s+|\/\*(?!M?!)[^]*?\*\/|(?:--|#)[^\n]*)*/;
const KEEPS_ROWS =
  /^(?:begin|commit|rollback|savepoint|release|xa|analyze|optimize|flush|grant|revoke)\b/;
const DROPS_SCHEMA = /\b(?:drop|replace)\b[^]{0,40}?\b(?:database|schema)\b/;
const WORD = /[\p{L}\p{N}_$]+/gu;

/**
 * Which of `tables` (`schema.table` in lower case) a statement may have changed. It looks for their
 * names and does not parse SQL: a false match costs one needless drop, a missed one stale data.
 */
export function tablesTouchedBy(
  { sql, schema }: StatementChange,
  tables: readonly string[],
): readonly string[] {
  const text = sql.replace(LEADING_COMMENTS, '').toLowerCase();
  // An XA transaction logs its rows when it is prepared, but they change only now.
  if (/^xa\s+commit\b/.test(text)) return tables;
  if (KEEPS_ROWS.test(text)) return [];

  const words = new Set(text.match(WORD));
  const mentions = (name: string): boolean => (name.match(WORD) ?? []).every((w) => words.has(w));
  const dropsSchema = DROPS_SCHEMA.test(text);
  return tables.filter((table) => {
    const [itsSchema = '', itsName = ''] = table.split('.');
    if (mentions(itsSchema)) return dropsSchema || mentions(itsName);
    return (!schema || schema.toLowerCase() === itsSchema) && mentions(itsName);
  });
}
