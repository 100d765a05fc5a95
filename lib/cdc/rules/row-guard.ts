import type { Row } from '../change.js';

function isColumn(property: string | symbol): property is string {
  return typeof property === 'string' && property !== 'toJSON';
}

/** Traps that call `touch` however a rule asks about a column: by a read, `in` or `Object.hasOwn`. */
function onColumn(touch: (row: Row, column: string) => void): ProxyHandler<Row> {
  const trap =
    <T>(ask: (row: Row, property: string | symbol) => T) =>
    (row: Row, property: string | symbol): T => {
      if (isColumn(property)) touch(row, property);
      return ask(row, property);
    };
  return {
    get: trap<unknown>(Reflect.get),
    has: trap(Reflect.has),
    getOwnPropertyDescriptor: trap(Reflect.getOwnPropertyDescriptor),
  };
}

// The row still has a column that the log left out, so "not there" would be a wrong answer too.
const throwOnMissing = onColumn((row, column) => {
  if (row[column] === undefined) throw new Error(`the log did not carry the column "${column}"`);
});

/** A row that throws for a missing column, which would otherwise become a tag such as `user:undefined`. */
export function guarded(row: Row): Row {
  return new Proxy(row, throwOnMissing);
}

/** The columns that the callbacks read from a made-up row. Those behind a condition may be missed. */
export function columnsReadBy(callbacks: readonly ((row: Row) => unknown)[]): string[] {
  const columns = new Set<string>();
  const probe = new Proxy<Row>(
    {},
    onColumn((row, column) => {
      columns.add(column);
      Reflect.set(row, column, '1');
    }),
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
