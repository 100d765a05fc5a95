declare const TYPES: unique symbol;

/** A cache's name, with the types of its keys and values. It stands wherever a `name` does. */
export interface CacheRef<Key = unknown, Value = unknown> {
  readonly name: string;
  /** Exists for the compiler only. */
  readonly [TYPES]?: { key: Key; value: Value };
}

/**
 * Names a cache once, so that a misspelt name, or a key or value of the wrong type, fails to compile.
 *
 * ```ts
 * export const ProductCache = cacheRef<number, Product>('product');
 *
 * @Invalidate({ name: ProductCache, key: (id) => id })
 * async update(id: number, patch: Patch): Promise<void> {}
 * ```
 */
export function cacheRef<Key, Value = unknown>(name: string): CacheRef<Key, Value> {
  return Object.freeze({ name });
}
