import type { Version } from '../../codec/version.js';
import type { Duration, Lifetime } from '../../duration.js';
import type { CacheName, TagList } from '../cache-service.options.js';
import type { EntryOptions } from '../options/module-options.js';
import type {
  Awaitable,
  FromArguments,
  FromResult,
  ResultOf,
  RouteOption,
  Rule,
  Stores,
  Unchecked,
} from './method-decorator.js';

/** A list of tags, or a callback that gives it. */
export type Tags<This, Args extends unknown[]> = TagList | FromArguments<This, Args, TagList>;

/** A Bloom filter of the keys that exist. It turns the others away before they reach the method. */
export interface BloomOptions<This = Unchecked, Key = unknown> {
  /** How many keys it is sized for. */
  capacity: number;
  /** The share of absent keys that it lets through. Default: 0.001. */
  errorRate?: number;
  /** Gives every key that exists. */
  source: (this: This) => Iterable<Key> | AsyncIterable<Key> | Promise<Iterable<Key>>;
  /** Says that `source`, which runs with no scope, gives the keys of every scope. A scoped method needs it. */
  allScopes?: boolean;
  /** How often it is built anew, which forgets deleted keys. Default: `'1h'`. */
  rebuild?: Duration;
}

/** The options of `@Cached`. The compiler takes the type arguments from the decorated method. */
export interface CachedOptions<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Result = Unchecked,
  Key = Unchecked,
>
  extends EntryOptions, RouteOption {
  /** Which cache this is: what `@Invalidate` names. Default: `Class.method`. */
  name?: CacheName;
  /** Which thing a call is about: what `@Invalidate` names. Default: the first argument. */
  key?: FromArguments<This, Args, Key>;
  /** What else the answer depends on. Default: all the arguments. */
  vary?: FromArguments<This, Args, unknown>;
  /** Invalidating any of these drops the entry. */
  tags?: Tags<This, Args>;
  /** How long an entry is fresh. */
  ttl?: Lifetime | FromResult<This, NonNullable<Result>, Lifetime>;
  /** Keeps a result out of the cache. */
  unless?: FromResult<This, NonNullable<Result>, boolean>;
  /** The result's version. A result older than one already written is not stored. */
  version?: FromResult<This, NonNullable<Result>, Version>;
  /** Turns away a key that cannot exist, with no I/O. */
  acceptKey?: (this: This, key: Key) => boolean;
  /** Turns away keys that do not exist. */
  bloom?: BloomOptions<This, Key>;
  /** The answer for a key that is turned away. Default: `null`. */
  absent?: FromArguments<This, Args, Result>;
  /** Gives all callers one deeply frozen value, in place of a copy each. */
  frozen?: boolean;
  /** `'bypass'` runs the method every time. Writes still invalidate. */
  mode?: 'on' | 'bypass';
  /** `false` keeps these entries out of process memory. */
  local?: boolean;
  /** The ambient tenant or user, in place of the module's. `false` shares among all. */
  scope?: false | (() => string | undefined);
  /** All callers get the same answer. On a route, only the host still tells them apart. */
  public?: boolean;
  /** On a route or resolver, who the caller is. `undefined` bypasses the cache. */
  identity?: (this: This, request: Unchecked) => unknown;
  /**
   * On a route, lets the client keep the response: `true` for as long as the entry is fresh, a
   * duration for no longer than that. No invalidation reaches the client's copy.
   */
  cacheControl?: boolean | Duration;
}

/** The options of `@HotKey`. */
export interface HotKeyOptions<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Result = Unchecked,
  Key = Unchecked,
> extends CachedOptions<This, Args, Result, Key> {
  /** How often one instance of the fleet loads the value again. Default: `'30s'`. */
  refresh?: Duration;
  /** The argument lists to load at start-up. */
  warm?: readonly Readonly<Args>[];
  /** A key that nobody has read for this long is no longer refreshed. Default: `'10m'`. */
  idle?: Duration;
  /** The most keys that are kept hot. Default: 1,000. */
  maxKeys?: number;
}

/** The options of `@CachedMany`. `Args` are those of a call for one key. */
export interface CachedManyOptions<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Item = Unchecked,
  Key = Unchecked,
> extends Omit<CachedOptions<This, Args, Item, Key>, 'key' | 'absent'> {
  /** Which key an item belongs to. */
  keyOf: FromResult<This, Item, Key>;
}

/** The type of a reader's keys: that of its typed name, or else of its first argument. */
export type KeyOf<Args extends unknown[], Named, Given> = unknown extends Named
  ? 'key' extends Given
    ? Unchecked
    : Args[0]
  : Named;

/** What the compiler asks of a method under `@Cached` or `@HotKey`. */
export type ReaderRules<Args extends unknown[], Returned, Key, Value, Given> = Awaitable<
  Returned,
  Given
> &
  Stores<ResultOf<Returned>, Value> &
  ('key' extends Given
    ? unknown
    : Rule<Args[0], Key, 'The first argument must be the key type of the cache reference.'>) &
  ('absent' extends Given
    ? unknown
    : [Extract<Given, 'acceptKey' | 'bloom'>] extends [never]
      ? unknown
      : Rule<
          null,
          ResultOf<Returned>,
          'A rejected key answers null. Allow that in the return type, or set `absent`.'
        >);
