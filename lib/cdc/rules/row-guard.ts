import type { Row } from '../change.js';

const throwOnMissing: ProxyHandler<Row> = {
  get(row, column): unknown {
    if (typeof column === 'symbol' || column === 'toJSON') return Reflect.get(row, column);
    const value: unknown = row[column];
    if (value === undefined) throw new Error(`the log did not carry the column "${column}"`);
    return value;
  },
};

/** A row that throws for a missing column, which would otherwise become a tag such as `user:undefined`. */
export function guarded(row: Row): Row {
  return new Proxy(row, throwOnMissing);
}

/** The columns that the callbacks read from a made-up row. Those behind a condition may be missed. */
export function columnsReadBy(callbacks: readonly ((row: Row) => unknown)[]): string[] {
  const columns = new Set<string>();
  const probe = new Proxy<Row>(
    {},
    {
      get(_row, column): unknown {
        if (typeof column === 'symbol' || column === 'toJSON') return undefined;
        columns.add(column);
        return '1';
      },
    },
  );
  for (const callback of callbacks) {
    try {
      refusePromise(callback(probe));
    } catch {
      // The made-up value did not suit it. The columns read so far still count.
    }
  }
  return [...columns];
}

/** Rules are synchronous: a promise would be taken for a key, and its failure would end the process. */
export function refusePromise<T>(result: T): T {
  if (!(result instanceof Promise)) return result;
  result.catch(() => undefined);
  throw new Error('it returned a promise, but rules must be synchronous');
}
