import type { CacheType } from '../../codec/value.js';
import type { Duration, Lifetime } from '../../duration.js';
import type { RedisConnection } from '../../store/redis/connect.js';

/** Limits on the loads of one cache. Past them, a read fails with `OriginOverloadedError`. */
export interface OriginOptions {
  /** Loads at a time, on each instance. Default: 100. */
  concurrency?: number;
  /** Loads that may wait for their turn, on each instance. Default: 10,000. */
  queue?: number;
  /** How long one may wait. Default: `'10s'`. */
  wait?: Duration;
  /** Loads a second, for the whole fleet, while Redis is up. Default: no limit. */
  rate?: number;
  /** How long one may run before its callers get `LoadTimeoutError`. Default: `'1m'`. */
  timeout?: Duration;
}

/** How results are kept. The module sets the defaults, and a method can set its own. */
export interface EntryOptions {
  /** How long `null`, `undefined` and `NotFoundException` are cached. Default: `'30s'`. */
  absentTtl?: Lifetime;
  /** The largest share by which a lifetime is shortened at random. Default: 0.1. */
  jitter?: number;
  /** For how long after expiry a value is served while it is reloaded in the background. */
  staleWhileRevalidate?: Duration;
  /** For how long after expiry a value is served if its load fails. */
  staleIfError?: Duration;
  /**
   * Whether the hottest keys are reloaded before they expire. With `true`, the default, one caller
   * does it. `'background'` spares that caller, and suits a method that needs no async context.
   */
  refreshAhead?: boolean | 'background';
  /** Keeps the entries of two releases apart. Invalidations reach both. */
  schemaVersion?: string | number;
  origin?: OriginOptions;
}

/** How a write is carried out. The module sets the defaults, and a method can set its own. */
export interface WriteOptions {
  /**
   * If Redis cannot be reached, `'reject'` (the default) fails the write with
   * `CacheUnavailableError` before it runs; `'proceed'` runs it and retries the invalidation.
   */
  whenUnavailable?: 'reject' | 'proceed';
  /** With `'eventual'`, a write does not wait for the other instances. Default: `'strong'`. */
  consistency?: 'strong' | 'eventual';
  /** With `'queued'`, a written key is reloaded in the background. Default: `'delete-then-update'`. */
  strategy?: 'delete-then-update' | 'queued';
  /** Keeps the written entries uncached this much longer, for read replicas that lag. */
  settle?: Duration;
}

/** How a lock is taken. */
export interface LockOptions {
  /** How long to wait for it before `LockTimeoutError`. Default: `'10s'`. */
  wait?: Duration;
  /** How long it outlives a holder that dies. It is renewed while the work runs. Default: `'10s'`. */
  lease?: Duration;
}

/** The options of `CachingModule`. */
export interface CachingModuleOptions extends EntryOptions, WriteOptions {
  /**
   * A URL, ioredis options (Sentinel too), `{ cluster: [{ host, port }], ...options }`, or the
   * app's own ioredis client. Left out or `false`: the embedded store, for one process.
   */
  redis?: RedisConnection | false;
  /** Starts every key and channel. Required with Redis. */
  prefix?: string;
  /** How long a result is cached. Default: `'5m'`. */
  ttl?: Lifetime;
  /** The in-process tier. Default: 10,000 entries and 64 MiB. `false` turns it off. */
  local?:
    | boolean
    | {
        maxEntries?: number;
        maxBytes?: number;
        /** `'frequency'` (the default) keeps a scan from pushing out the hot set. */
        admission?: 'frequency' | 'lru';
      };
  /** The longest wait for Redis. Default: `{ read: '250ms', write: '2s' }`. */
  timeout?: { read?: Duration; write?: Duration };
  /** The ambient tenant or user. Each gets entries of their own; `undefined` bypasses the cache. */
  scope?: () => string | undefined;
  /** Runs `work` so that the module's `scope` gives this value. Background loads use it. */
  enterScope?: (scope: string, work: () => Promise<unknown>) => Promise<unknown>;
  /** Classes, or codecs, to restore on a hit. */
  types?: readonly CacheType[];
  /** A larger value is returned uncached. Default: 8 MiB. */
  maxValueBytes?: number;
  /** `'bypass'`: reads run their method, and writes still invalidate. `'off'`: no Redis at all. */
  mode?: 'on' | 'bypass' | 'off';
  lock?: LockOptions & {
    /** An odd number of independent Redis servers that vote on locks. Default: `redis` alone. */
    servers?: readonly RedisConnection[];
  };
  /** The reload queue of `strategy: 'queued'`. */
  queue?: {
    /** Jobs for each cache. Default: 100,000. */
    maxJobs?: number;
    /** Tries before a job becomes a dead letter. Default: 5. */
    attempts?: number;
    /** Jobs at a time, for each cache on each instance. Default: 4. */
    concurrency?: number;
    /** How long shutdown works off waiting jobs. Default: `'2s'`. */
    drain?: Duration;
  };
  /** The protocol's leases. All instances must agree on `membership`. */
  leases?: {
    /** The longest that a silent instance delays a write. Default: `'1s'`. */
    membership?: Duration;
    /** How long the keys of a writer that died stay uncached. Default: `'10s'`. */
    fence?: Duration;
    /** How long readers wait for a loader that died. Default: `'3s'`. */
    fill?: Duration;
  };
  /** The share of hits, from 0 to 1, that are compared with the origin. Default: 0. */
  audit?: number;
}
