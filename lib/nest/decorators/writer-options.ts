import type { Version } from '../../codec/version.js';
import type { Lifetime } from '../../duration.js';
import type {
  AddressOptions,
  CacheName,
  InvalidationOptions,
  TagList,
} from '../cache-service.options.js';
import type { LockOptions, WriteOptions } from '../options/module-options.js';
import type { FromArguments, FromResult, RouteOption, Unchecked } from './method-decorator.js';
import type { Tags } from './reader-options.js';

/** What `@Invalidate` drops: keys of a named cache, all of that cache, tags, or several of these. */
export interface InvalidateOptions<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Result = Unchecked,
  Key = unknown,
>
  extends InvalidationOptions, RouteOption {
  /** The cache that `key`, `keys`, `resultKey` and `all` refer to. */
  name?: CacheName;
  /** The key to drop, with every variant of it. */
  key?: FromArguments<This, Args, Key>;
  /** Several keys to drop. */
  keys?: FromArguments<This, Args, readonly Key[] | ReadonlySet<Key>>;
  /** A key that only the result tells, such as the id of a new row. */
  resultKey?: FromResult<This, Result, Key>;
  /** Drops the whole cache. */
  all?: boolean;
  /** Drops the entries, of any cache, that carry one of these tags. */
  tags?: Tags<This, Args>;
  /** Tags that only the result tells. */
  resultTags?: FromResult<This, Result, TagList>;
}

/** The options of `@CachePut`. */
export interface CachePutOptions<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Result = Unchecked,
  Key = unknown,
>
  extends AddressOptions, WriteOptions, Pick<InvalidationOptions, 'lock'>, RouteOption {
  /** The cache to store the result in. */
  name: CacheName;
  /** The key to store it under. Default: the first argument. */
  key?: FromArguments<This, Args, Key>;
  /** The result's version. Of writes that overlap, the highest is stored. */
  version: FromResult<This, NonNullable<Result>, Version>;
  /** How long the result is fresh. Default: as long as the cache's reader says. */
  ttl?: Lifetime | FromResult<This, NonNullable<Result>, Lifetime>;
  /** Tags for the stored entry to carry. */
  tags?: Tags<This, Args>;
}

/** The options of `@Locked`. */
export interface LockedOptions<
  This = Unchecked,
  Args extends unknown[] = Unchecked[],
  Key = unknown,
>
  extends LockOptions, RouteOption {
  /** Methods with one name exclude each other. Default: `Class.method`. */
  name?: CacheName;
  /** Calls with different keys run side by side. */
  key?: FromArguments<This, Args, Key>;
}
