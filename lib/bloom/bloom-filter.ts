import type { Timer } from '../clock.js';
import { keyId } from '../codec/key.js';
import type { KeyFilter } from '../engine/cache.js';
import type { Engine } from '../engine/engine.js';
import type { Reader } from '../engine/read/reader.js';
import type { Watch } from '../engine/watches.js';
import { CacheUnavailableError, LockTimeoutError } from '../errors.js';
import type { Locker } from '../lock/locker.js';
import type { FilterShape } from '../store/filter-bits.js';
import { buildFilter, SHARDS } from './build-filter.js';
import { errorRateOf, shapeFor } from './filter-shape.js';

const CHECK_MS = { soonest: 250, latest: 60_000, whileBlocked: 1000, afterFailure: 5000 };
const BUILD_LEASE_MS = 10_000;
/** A cache that is dropped again and again spends at most a fifth of the time scanning. */
const REST_PER_BUILD_TIME = 4;
/** The time that a failed build took may have been spent waiting, not scanning. */
const LONGEST_REST_AFTER_FAILURE_MS = 60_000;

/** How a cache's Bloom filter is sized and fed. */
export interface BloomSettings {
  capacity: number;
  errorRate: number;
  rebuildMs: number;
  source: (this: unknown) => unknown;
}

/** Turns away keys that the origin has never had, and keeps the filter that knows them built. */
export class BloomFilter implements KeyFilter {
  private readonly shape: FilterShape;
  private readonly lifeMs: number;
  private readonly stopping = new AbortController();
  private timer: Timer | undefined;
  private dueAt = Infinity;
  private restUntil = 0;

  constructor(
    private readonly engine: Engine,
    private readonly locker: Locker,
    private readonly reader: Reader,
    private readonly settings: BloomSettings,
  ) {
    this.shape = shapeFor(settings.capacity, settings.errorRate);
    this.lifeMs = 3 * settings.rebuildMs + CHECK_MS.latest;
  }

  async excludes(id: string, watch: Watch): Promise<boolean> {
    const { stamps, store } = this.engine;
    const { cache } = this.reader;
    const reading = stamps.current(cache.guards, this.lifeMs, watch);
    const stamp = typeof reading === 'string' ? reading : await reading;
    const answer = stamp && (await store.filters.test(cache.id, id, stamp));
    if (answer === 'unknown' && this.timer) this.checkIn(CHECK_MS.soonest);
    return answer === 'no';
  }

  start(): void {
    if (!this.reader.isBypassed()) this.check();
  }

  stop(): void {
    this.stopping.abort();
    this.timer?.cancel();
  }

  private checkIn(ms: number): void {
    const { clock } = this.engine;
    const dueAt = Math.max(clock.now() + ms, this.restUntil);
    if (dueAt >= this.dueAt || this.stopping.signal.aborted) return;
    this.dueAt = dueAt;
    this.timer?.cancel();
    this.timer = clock.background(dueAt - clock.now(), () => this.check());
  }

  private check(): void {
    this.timer = undefined;
    this.dueAt = Infinity;
    void this.engine.background.start(async () => this.checkIn(await this.maintain()));
  }

  /** Builds the filter if it needs that and nobody else is at it. Says when to look again. */
  private async maintain(): Promise<number> {
    const { name, id } = this.reader.cache;
    try {
      const leftMs = (await this.inspect()).leftMs;
      if (leftMs > 0) return Math.min(leftMs, CHECK_MS.latest);
      const terms = { waitMs: 0, leaseMs: BUILD_LEASE_MS, election: true };
      await this.locker.run(`@bloom:${id}`, terms, ({ signal }) => this.build(signal));
      return Math.min(Math.max((await this.inspect()).leftMs, CHECK_MS.soonest), CHECK_MS.latest);
    } catch (error) {
      const blocked = error instanceof LockTimeoutError || error instanceof CacheUnavailableError;
      if (!blocked && !this.stopping.signal.aborted) {
        this.report(`The Bloom filter of "${name}" could not be built`, error);
      }
      this.rest(blocked ? CHECK_MS.whileBlocked : CHECK_MS.afterFailure);
      return 0;
    }
  }

  private async build(lockLost: AbortSignal): Promise<void> {
    const { stamp, leftMs } = await this.inspect();
    if (leftMs > 0 || stamp === undefined) return;
    const { cache, definition, owner } = this.reader;
    const { clock } = this.engine;
    const startedAt = clock.now();
    const restMs = (): number => REST_PER_BUILD_TIME * (clock.now() - startedAt);
    try {
      const keys = await buildFilter(this.engine, {
        ...{ cache, stamp, shape: this.shape, lifeMs: this.lifeMs },
        signal: AbortSignal.any([lockLost, this.stopping.signal]),
        source: () => this.settings.source.call(owner?.instance()),
        idOf: (key) => keyId(key, definition.types),
      });
      this.rest(restMs());
      if (keys === 0) {
        this.report(
          `The \`bloom.source\` of "${cache.name}" gave no key, so the filter rejects all that are not written from now on. ` +
            'If there are rows, the source may need a tenant or a user that it does not have',
        );
      }
    } catch (error) {
      this.rest(Math.min(restMs(), LONGEST_REST_AFTER_FAILURE_MS));
      throw error;
    }
  }

  private rest(ms: number): void {
    this.restUntil = Math.max(this.restUntil, this.engine.clock.now() + ms);
  }

  /** The cache's stamp, and the time until the filter is due for a build. */
  private async inspect(): Promise<{ stamp: string | undefined; leftMs: number }> {
    const { store, stamps, watches } = this.engine;
    const { cache } = this.reader;
    const watch = watches.watch(cache.guards);
    const [stamp, shards] = await Promise.all([
      stamps.fetch(cache.guards, this.lifeMs, watch).finally(() => watch.release()),
      Promise.all(SHARDS.map((shard) => store.filters.inspect(cache.id, shard))),
    ]);
    let builtAt = Infinity;
    let errorRate = 0;
    for (const shard of shards) {
      const valid = shard !== undefined && shard.stamp === stamp;
      builtAt =
        valid && shard.shape.bits >= this.shape.bits ? Math.min(builtAt, shard.builtAt) : -Infinity;
      errorRate += (valid ? errorRateOf(shard.shape, shard.bitsSet) : 1) / shards.length;
    }
    const ready = builtAt > -Infinity;
    if (ready && errorRate > 2 * this.settings.errorRate) {
      this.report(
        `The Bloom filter of "${cache.name}" is overfull: it lets ${(100 * errorRate).toPrecision(2)}% ` +
          `of absent keys through. Raise \`bloom.capacity\``,
      );
    }
    return { stamp, leftMs: builtAt + this.settings.rebuildMs - store.now() };
  }

  private report(message: string, error?: unknown): void {
    const cache = this.reader.cache.name;
    this.engine.monitor.emit({ type: 'problem', source: 'bloom', cache, message, error });
  }
}
