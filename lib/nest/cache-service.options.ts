import type { Version } from '../codec/version.js';
import type { Lifetime } from '../duration.js';
import type { WarmProgress } from '../warm/warm.js';
import type { CacheRef } from './decorators/cache-ref.js';
import type { EntryOptions, LockOptions, WriteOptions } from './options/module-options.js';

/** A cache's name, or a typed reference to it. */
export type CacheName<Key = unknown, Value = unknown> = string | CacheRef<Key, Value>;

/** Tags, by which entries of any caches are invalidated together. */
export type TagList = readonly (string | number)[];

/** What tells apart the plain entries of one key. It must match the reader's, if that is in another app. */
export interface AddressOptions extends Pick<EntryOptions, 'schemaVersion'> {
  /** Replaces the module's `scope`; `false` opts out of it. */
  scope?: false | (() => string | undefined);
}

/** The options of `CacheService.getOrLoad`. */
export interface LoadOptions<Value, Key = unknown>
  extends AddressOptions, Omit<EntryOptions, 'origin' | 'refreshAhead'> {
  ttl?: Lifetime | ((result: NonNullable<Value>) => Lifetime);
  tags?: TagList | ((key: Key) => TagList);
  /** A result for which this is true is returned, but not stored. */
  unless?: (result: NonNullable<Value>) => boolean;
  /** A result older than one already seen is not stored. */
  version?: (result: NonNullable<Value>) => Version;
  /** A key for which this is false gets `absent()`, with no I/O. */
  acceptKey?: (key: Key) => boolean;
  absent?: () => Value;
  /** All callers share one deeply frozen value, in place of a copy each. */
  frozen?: boolean;
  /** `false` keeps these entries out of the in-process tier. */
  local?: boolean;
}

/** The options of `CacheService.set`. */
export interface SetOptions extends AddressOptions {
  /** The value is stored only if this is higher than every version seen. */
  version: Version;
  ttl?: Lifetime;
  tags?: TagList;
}

/** The options of `CacheService.invalidate` and `CacheService.write`. */
export interface InvalidationOptions extends WriteOptions {
  /** Holds each key's lock for the length of the write. */
  lock?: boolean | LockOptions;
  /** Queues a reload of each key, or of those that are hot on this instance. */
  reload?: 'always' | 'if-hot';
  /** Lets a key be cached at a lower version, as when its row is deleted and may be created anew. */
  forgetVersion?: boolean;
}

/** What a write invalidates: keys of a cache, a whole cache, tags, or several of them. */
export interface InvalidationTarget<Result = never> extends InvalidationOptions {
  name?: CacheName;
  key?: unknown;
  keys?: readonly unknown[] | ReadonlySet<unknown>;
  all?: boolean;
  tags?: TagList;
  /** A key that only the write's result tells. */
  resultKey?: (result: NonNullable<Result>) => unknown;
  /** Tags that only the write's result tells. */
  resultTags?: (result: NonNullable<Result>) => TagList;
}

/** The options of `CacheService.withLock`. */
export interface WithLockOptions extends LockOptions {
  /** Ends the wait for the lock early. */
  signal?: AbortSignal;
}

/** The options of `CacheService.warm`. */
export interface WarmOptions<Key = unknown> extends AddressOptions {
  ttl?: Lifetime;
  tags?: TagList | ((key: Key) => TagList);
  onProgress?: (progress: WarmProgress) => void;
}
