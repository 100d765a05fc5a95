import { isDeepStrictEqual } from 'node:util';
import { Inject, Injectable } from '@nestjs/common';
import type { Observable } from 'rxjs';
import { encodeVersion } from '../codec/version.js';
import type { Counter } from '../counter/counter.js';
import type { CacheEvent } from '../engine/monitor.js';
import type { Reader } from '../engine/read/reader.js';
import type { LockContext } from '../lock/lease.js';
import { explain } from '../observe/explain.js';
import { gatherFleet } from '../observe/fleet.js';
import type { Explanation, FleetStats, InstanceStats } from '../observe/index.js';
import { warm, type WarmEntries, type WarmProgress } from '../warm/warm.js';
import type {
  AddressOptions,
  CacheName,
  InvalidationOptions,
  InvalidationTarget,
  LoadOptions,
  SetOptions,
  WarmOptions,
  WithLockOptions,
} from './cache-service.options.js';
import { parse } from './options/fields.js';
import {
  invalidationsSchema,
  loadSchema,
  withLockSchema,
  writeSchema,
} from './options/method.schema.js';
import type { Runtime } from './runtime.js';
import { CACHE_RUNTIME } from './tokens.js';
import { NO_CALLER } from './writes.js';

/** The engine behind the decorators, for use without them. It works on each key's plain entry. */
@Injectable()
export class CacheService {
  /** Options are mostly the same from call to call, and checking them costs more than a hit. */
  private readonly lastUsed = new WeakMap<Reader, { options: object; reader: Reader }>();

  constructor(@Inject(CACHE_RUNTIME) private readonly runtime: Runtime) {}

  /** The cached value of a key, or else what `loader` gives, loaded once across all instances. */
  async getOrLoad<Value, Key = unknown>(
    name: CacheName<Key, Value>,
    key: Key,
    loader: (key: Key) => Value | PromiseLike<Value>,
    options?: LoadOptions<Value, Key>,
  ): Promise<Value> {
    const reader = this.readerOf(name, options, 'getOrLoad');
    return (await reader.call(reader.owner?.instance(), [key], loader)) as Value;
  }

  /** The cached value of a key, if it is fresh. It never loads. */
  async get<Value = unknown, Key = unknown>(
    name: CacheName<Key, Value>,
    key: NoInfer<Key>,
    options?: AddressOptions,
  ): Promise<{ value: Value } | undefined> {
    const reader = this.readerOf(name, options, 'get');
    const answer = await reader.peek(reader.plain(key));
    if (!answer) return undefined;
    return { value: (answer.snapshot?.kind === 'thrown' ? undefined : answer.take()) as Value };
  }

  /** Stores a value, unless a version as high was seen. True if it was stored. */
  async set<Key, Value>(
    name: CacheName<Key, Value>,
    key: NoInfer<Key>,
    value: NoInfer<Value> | null,
    options: SetOptions,
  ): Promise<boolean> {
    const { version, ...rest } = { ...options };
    const reader = this.readerOf(name, rest, 'set');
    const { stored } = await this.runtime.writes.put(
      reader,
      key,
      encodeVersion(version),
      {},
      () => value,
    );
    return stored;
  }

  /** Drops entries. When it resolves, no instance serves them any more. */
  async invalidate(
    target: InvalidationTarget | readonly InvalidationTarget[],
    options?: InvalidationOptions,
  ): Promise<void> {
    await this.write(target, () => undefined as never, options);
  }

  /** Runs `update` as `@Invalidate` would: the entries stay uncached from before it until after. */
  async write<Result>(
    target: InvalidationTarget<Result> | readonly InvalidationTarget<Result>[],
    update: () => Result | PromiseLike<Result>,
    options?: InvalidationOptions,
  ): Promise<Result> {
    const shared = options && parse(writeSchema, options, 'The options of a write');
    const specs = parse(invalidationsSchema, target, 'The target of a write').map((spec) => ({
      ...shared,
      ...spec,
    }));
    return (await this.runtime.writes.invalidate(specs, NO_CALLER, update)).value as Result;
  }

  /** Put around a transaction: holds the fences of the writes inside until it ends. Reads inside bypass the cache. */
  writeScope<Result>(transaction: () => Result | PromiseLike<Result>): Promise<Result> {
    return this.runtime.engine.writes.scope(transaction);
  }

  /** Runs `work` with one holder of `resource` across all instances. */
  async withLock<Result>(
    resource: string,
    work: (lock: LockContext) => Result | PromiseLike<Result>,
    options: WithLockOptions = {},
  ): Promise<Result> {
    if (typeof resource !== 'string' || resource === '') {
      throw new TypeError('The resource of a lock must be a non-empty string');
    }
    const { locker, writes } = this.runtime;
    return locker.run(resource, writes.lockTerms(parse(withLockSchema, options, 'withLock')), work);
  }

  /** The signal and token of the innermost lock that the calling code runs under. */
  currentLock(): LockContext | undefined {
    return this.runtime.locker.current;
  }

  /** Fills a cache from `[key, value]` pairs. Keys that are cached, or written meanwhile, are skipped. */
  async warm<Key>(
    name: CacheName,
    entries: () => WarmEntries<Key> | Promise<WarmEntries<Key>>,
    { onProgress, ...options }: WarmOptions<Key> = {},
  ): Promise<WarmProgress> {
    if (typeof entries !== 'function') {
      throw new TypeError(
        'warm: pass a function that gives the entries, so that they are read after the warm-up begins',
      );
    }
    return warm(this.runtime.engine, this.readerOf(name, options, 'warm'), entries, onProgress);
  }

  /** Counts that are added up in memory and flushed in batches. `clear` leaves them alone. */
  counter(name: string): Counter {
    return this.runtime.counter(name);
  }

  /** Invalidates every entry under the prefix, in constant time. Redis frees them as they expire. */
  clear(): Promise<void> {
    return this.runtime.writes.clear();
  }

  /** Where a key's plain entry is, or why it is not there. It never loads, and counts as no read. */
  async explain<Key>(
    name: CacheName<Key>,
    key: NoInfer<Key>,
    options?: AddressOptions,
  ): Promise<Explanation> {
    return explain(this.runtime.engine, this.readerOf(name, options, 'explain'), key);
  }

  /** What this instance's caches have done since it started. */
  stats(): InstanceStats {
    return this.runtime.statistics.snapshot();
  }

  /** The statistics of every instance under the prefix, and their sum. */
  fleetStats(): Promise<FleetStats> {
    return gatherFleet(this.runtime.engine);
  }

  /** This instance's loads, writes, lock waits, outages and problems. It completes at shutdown. */
  get events(): Observable<CacheEvent> {
    return this.runtime.engine.monitor.events;
  }

  private readerOf(name: CacheName, options: object | undefined, method: string): Reader {
    const { readers } = this.runtime;
    const plain = readers.byKey(name);
    if (options === undefined) return plain;
    const last = this.lastUsed.get(plain);
    if (last && isDeepStrictEqual(last.options, options)) return last.reader;
    const reader = readers.byKey(name, parse(loadSchema, options, method));
    const { tags } = options as { tags?: unknown };
    this.lastUsed.set(plain, {
      options: { ...options, ...(Array.isArray(tags) && { tags: tags.slice() }) },
      reader,
    });
    return reader;
  }
}
