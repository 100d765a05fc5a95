/** A count, with its thousands marked. */
export function count(n: number): string {
  return Math.round(n).toLocaleString('en-US');
}

/** A size in bytes, in the largest unit that fits. */
export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  if (power === 0) return `${bytes} B`;
  return `${(bytes / 1024 ** power).toFixed(1)} ${'KMGT'.charAt(power - 1)}iB`;
}

/** A share from 0 to 1, as a percentage. */
export function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

/** Rows in columns. The first `texts` columns are aligned left, and the rest, being figures, right. */
export function table(rows: readonly (readonly string[])[], texts: number = 1): string[] {
  const widths: number[] = [];
  for (const row of rows)
    row.forEach((cell, i) => (widths[i] = Math.max(widths[i] ?? 0, cell.length)));
  const pad = (cell: string, i: number): string =>
    i < texts ? cell.padEnd(widths[i] ?? 0) : cell.padStart(widths[i] ?? 0);
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}
