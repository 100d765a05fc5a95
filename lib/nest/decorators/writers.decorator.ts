import type { CacheName } from '../cache-service.options.js';
import {
  decorator,
  type Awaitable,
  type CheckedDecorator,
  type Inferred,
  type ResultOf,
  type RouteOption,
  type Stores,
  type Unchecked,
} from './method-decorator.js';
import type { CachePutOptions, InvalidateOptions, LockedOptions } from './writer-options.js';

/** A list of targets, each checked against its own typed name. */
type Targets<This, Args extends unknown[], Result, Keys extends unknown[]> = {
  [Index in keyof Keys]: { name?: CacheName<Keys[Index]> } & NoInfer<
    InvalidateOptions<This, Args, Result, Keys[Index]>
  >;
};

/**
 * Drops entries around a write. Once the method has returned or thrown, no instance serves a value
 * from before it.
 *
 * ```ts
 * @Invalidate({ name: 'product', key: (id) => id, tags: ['catalogue'] })
 * async update(id: number, patch: Patch): Promise<void> {}
 * ```
 */
export function Invalidate<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Returned = Unchecked,
  Key = unknown,
  Given extends keyof InvalidateOptions = never,
>(
  target: Inferred<Key, unknown, Given> &
    NoInfer<InvalidateOptions<This, Args, ResultOf<Returned>, Key>>,
): CheckedDecorator<This, Args, Returned, Awaitable<Returned, Given>>;
/** Drops the entries of several caches around one write. */
export function Invalidate<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Returned = Unchecked,
  Keys extends unknown[] = unknown[],
>(
  targets: readonly [...Targets<This, Args, ResultOf<Returned>, Keys>],
): CheckedDecorator<This, Args, Returned, Awaitable<Returned, never>>;
export function Invalidate(targets: unknown): unknown {
  return decorator('Invalidate', targets);
}

/**
 * As `@Invalidate`, and then stores the method's result, so that the next read is a hit.
 *
 * ```ts
 * @CachePut({ name: 'product', key: (id) => id, version: (product) => product.version })
 * async rename(id: number, name: string): Promise<Product> {}
 * ```
 */
export function CachePut<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Returned = Unchecked,
  Key = unknown,
  Value = unknown,
  Given extends keyof CachePutOptions = never,
>(
  options: Inferred<Key, Value, Given> &
    NoInfer<CachePutOptions<This, Args, ResultOf<Returned>, Key>>,
): CheckedDecorator<
  This,
  Args,
  Returned,
  Awaitable<Returned, Given> & Stores<ResultOf<Returned>, Value>
> {
  return decorator('CachePut', options);
}

/**
 * Runs one call at a time for each key, across all instances. Inside, `CacheService.currentLock()`
 * gives the lock's abort signal and fencing token.
 *
 * ```ts
 * @Locked({ name: 'stock', key: (id) => id, wait: '5s' })
 * async reserve(id: number, quantity: number): Promise<void> {}
 * ```
 */
export function Locked<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Returned = Unchecked,
  Key = unknown,
  Given extends keyof LockedOptions = never,
>(
  options?: Inferred<Key, unknown, Given> & NoInfer<LockedOptions<This, Args, Key>>,
): CheckedDecorator<This, Args, Returned, Awaitable<Returned, Given>> {
  return decorator('Locked', options);
}

/**
 * Put it outside a transaction. The writes inside keep their fences up until the method has ended,
 * and so past the commit, and the reads inside bypass the cache.
 *
 * ```ts
 * @WriteScope()
 * async checkOut(cart: Cart): Promise<void> {
 *   await this.db.transaction((tx) => this.products.take(cart, tx));
 * }
 * ```
 */
export function WriteScope<Returned = Unchecked, Given extends keyof RouteOption = never>(
  options?: RouteOption & Record<Given, unknown>,
): CheckedDecorator<unknown, Unchecked[], Returned, Awaitable<Returned, Given>> {
  return decorator('WriteScope', options);
}
