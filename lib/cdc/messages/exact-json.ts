const MAY_ROUND = /\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Parses JSON, and gives integers beyond 2^53 as text, where `JSON.parse` would round them. */
export function parseExactJson(text: string): unknown {
  // Parsing first also keeps text that is not JSON, on which it could be slow, from the pattern.
  const parsed: unknown = JSON.parse(text);
  if (!MAY_ROUND.test(text)) return parsed;
  const quoted = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token,
  );
  return quoted.length === text.length ? parsed : JSON.parse(quoted);
}

/** A JSON object. */
export type Fields = Record<string, unknown>;

/** Whether a parsed value is an object and not a list. */
export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Copies a message's row through `convert`. A column for which that gives `undefined` is unknown. */
export function readRow(
  row: unknown,
  convert: (value: unknown, column: string) => unknown,
): Fields {
  if (!isFields(row)) throw new Error('a row is not an object');
  // Only a message that someone else has parsed can hold an integer that was rounded.
  const isRounded = (value: unknown): boolean =>
    Number.isInteger(value) && !Number.isSafeInteger(value);
  return Object.fromEntries(
    Object.entries(row).map(([column, value]) => [
      column,
      isRounded(value) ? undefined : convert(value, column),
    ]),
  );
}
