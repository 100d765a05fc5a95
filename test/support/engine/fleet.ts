import type { Clock } from '../../../lib/clock.js';
import { type CacheEvent, Monitor } from '../../../lib/engine/monitor.js';
import { CacheService } from '../../../lib/nest/cache.service.js';
import type { CachingModuleOptions } from '../../../lib/nest/options/module-options.js';
import { moduleSettings } from '../../../lib/nest/options/module.schema.js';
import type { ReaderKind } from '../../../lib/nest/readers.js';
import { Runtime } from '../../../lib/nest/runtime.js';
import type { WriterKind } from '../../../lib/nest/writers.js';
import { MemoryStore } from '../../../lib/store/memory/memory-store.js';
import type { Store } from '../../../lib/store/store.js';
import { Link } from './link.js';
import { ManualClock } from './manual-clock.js';
import { type Tap, tappedStore } from './tapped-store.js';

type Decorated<A extends unknown[], R> = (...args: A) => Promise<Awaited<R>>;

/** One app, without Nest. `link` stands between it and the store. */
export class Instance<L extends Tap = Link> {
  readonly runtime: Runtime;
  readonly cache: CacheService;
  readonly events: CacheEvent[] = [];

  constructor(
    store: Store,
    clock: Clock,
    readonly link: L,
    options: CachingModuleOptions = {},
  ) {
    const monitor = new Monitor();
    monitor.events.subscribe((event) => this.events.push(event));
    this.runtime = new Runtime(moduleSettings(options), tappedStore(store, link), monitor, clock);
    this.cache = new CacheService(this.runtime);
  }

  /** `method` as a reading decorator would leave it. */
  cached<A extends unknown[], R>(
    name: string,
    method: (...args: A) => R,
    options: object = {},
    kind: ReaderKind = 'Cached',
  ): Decorated<A, R> {
    const reader = this.runtime.reader(kind, name, options, { method, background: true });
    return (...args) => reader.call(undefined, args, method) as Promise<Awaited<R>>;
  }

  /** `method` as a writing decorator would leave it. */
  writer<A extends unknown[], R>(
    kind: WriterKind,
    options: object,
    method: (...args: A) => R,
  ): Decorated<A, R> {
    const writer = this.runtime.writer(kind, 'writer', options);
    return (...args) => writer.call(undefined, args, method) as Promise<Awaited<R>>;
  }

  /** What a cache's reads have come to. */
  counters(name: string) {
    return this.runtime.engine.cache(name).counters;
  }

  async start(): Promise<this> {
    await this.runtime.engine.start();
    await this.runtime.onApplicationBootstrap();
    return this;
  }

  async stop(): Promise<void> {
    await this.runtime.onModuleDestroy();
    await this.runtime.onApplicationShutdown();
  }
}

/** Instances on one embedded store and one manual clock. It holds nothing that needs closing. */
export class Fleet {
  readonly clock = new ManualClock();
  readonly store = new MemoryStore(this.clock);

  /** `options` are those of every instance. */
  constructor(private readonly options: CachingModuleOptions = {}) {}

  start(options?: CachingModuleOptions): Promise<Instance> {
    const all = { ...this.options, ...options };
    return new Instance(this.store, this.clock, new Link(), all).start();
  }

  /** Evicts the records whose `kind:name` matches, as in `/^(token|roster):/`; by default, all. */
  evict(pattern = /^/): void {
    const { keyspace } = this.store;
    for (const key of keyspace.keys()) if (pattern.test(key)) keyspace.evict(key);
  }
}
