import {
  decorator,
  type Awaitable,
  type CheckedDecorator,
  type Inferred,
  type ResultOf,
  type Rule,
  type Stores,
  type Unchecked,
} from './method-decorator.js';
import type {
  CachedManyOptions,
  CachedOptions,
  HotKeyOptions,
  KeyOf,
  ReaderRules,
} from './reader-options.js';

/**
 * Caches a method's result, by its arguments, in this process and in Redis. On a route or a
 * resolver each caller has entries of their own, unless it is `public`.
 *
 * ```ts
 * @Cached({ name: 'product', ttl: '10m' })
 * async find(id: number): Promise<Product | null> {}
 * ```
 */
export function Cached<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Returned = Unchecked,
  Key = unknown,
  Value = unknown,
  Given extends keyof CachedOptions = never,
>(
  options?: Inferred<Key, Value, Given> &
    NoInfer<CachedOptions<This, Args, ResultOf<Returned>, KeyOf<Args, Key, Given>>>,
): CheckedDecorator<This, Args, Returned, ReaderRules<Args, Returned, Key, Value, Given>> {
  return decorator('Cached', options);
}

/**
 * As `@Cached`, for the few keys that no caller should ever wait for. They stay in memory, and one
 * instance loads them again every `refresh` while the others go on answering.
 *
 * ```ts
 * @HotKey({ name: 'home', refresh: '30s', warm: [[]] })
 * async home(): Promise<Home> {}
 * ```
 */
export function HotKey<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Returned = Unchecked,
  Key = unknown,
  Value = unknown,
  Given extends keyof HotKeyOptions = never,
>(
  options?: Inferred<Key, Value, Given> &
    NoInfer<HotKeyOptions<This, Args, ResultOf<Returned>, KeyOf<Args, Key, Given>>>,
): CheckedDecorator<This, Args, Returned, ReaderRules<Args, Returned, Key, Value, Given>> {
  return decorator('HotKey', options);
}

type ItemOf<List> = List extends readonly (infer Item)[] ? Item : Unchecked;

/** The arguments of a call for one of the keys. */
type SingleArgs<Args extends unknown[]> = Args extends [infer Keys, ...infer Rest]
  ? [key: ItemOf<Keys>, ...Rest]
  : Unchecked[];

type BatchRules<Args extends unknown[], Returned, Key, Value, Given> = Awaitable<Returned, Given> &
  Rule<Args[0], readonly Key[], 'The first argument must be a list of keys.'> &
  Rule<ResultOf<Returned>, readonly unknown[], 'The method must return a list of items.'> &
  Stores<ItemOf<ResultOf<Returned>>, Value>;

/**
 * Caches each item of a method that takes a list of keys, and calls it once with the missing keys
 * only. Items come back in the order of the keys; absent ones are left out.
 *
 * ```ts
 * @CachedMany({ name: 'product', keyOf: (product) => product.id })
 * async findMany(ids: number[]): Promise<Product[]> {}
 * ```
 */
export function CachedMany<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Returned = Unchecked,
  Key = unknown,
  Value = unknown,
  Given extends keyof CachedManyOptions = never,
>(
  options: Inferred<Key, Value, Given> &
    NoInfer<
      CachedManyOptions<
        This,
        SingleArgs<Args>,
        NonNullable<ItemOf<ResultOf<Returned>>>,
        ItemOf<Args[0]>
      >
    >,
): CheckedDecorator<This, Args, Returned, BatchRules<Args, Returned, Key, Value, Given>> {
  return decorator('CachedMany', options);
}
