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
