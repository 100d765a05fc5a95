import { bestEffort } from '../engine/best-effort.js';
import type { Cache } from '../engine/cache.js';
import type { Engine } from '../engine/engine.js';
import type { CacheEvent } from '../engine/monitor.js';
import { keyText } from './key-text.js';
import { emptyHistogram, type Histogram, latencyOf, record } from './latency.js';
import {
  figuresOf,
  HOT_KEYS_LISTED,
  type InstanceState,
  type InstanceStats,
  statsByName,
  sumTallies,
  type Tally,
} from './stats.js';

const NO_JOBS = { queueDepth: 0, deadLetters: 0 };

/** One instance's figures. A hit only adds to its cache's counter; the rest is worked out here. */
export class Statistics {
  private readonly startedAt: number;
  private readonly loadTimes = new Map<string, Histogram>();
  private readonly queues = new Map<Cache, typeof NO_JOBS>();
  private readonly lockWaits = emptyHistogram();
  private readonly seen = { writes: 0, lostFences: 0, acquired: 0, failed: 0 };

  constructor(private readonly engine: Engine) {
    this.startedAt = engine.clock.now();
    engine.monitor.events.subscribe((event) => this.count(event));
  }

  snapshot(): InstanceStats {
    const tallies = this.tallies();
    const total = figuresOf(sumTallies([...tallies.values()]));
    return { ...this.state(), total, caches: statsByName(tallies) };
  }

  state(): InstanceState {
    const { clock, store, membership, local, compensation, monitor } = this.engine;
    const { writes, lostFences, acquired, failed } = this.seen;
    return {
      instance: membership.instance,
      uptimeMs: Math.round(clock.now() - this.startedAt),
      breaker: store.available ? 'closed' : 'open',
      member: membership.trusted,
      memory: { entries: local?.size ?? 0, bytes: local?.bytes ?? 0 },
      writes,
      lostFences,
      pendingInvalidations: compensation.size,
      locks: { acquired, failed, waitTime: latencyOf(this.lockWaits) },
      cdcLagMs: monitor.readGauge('cdcLagMs'),
    };
  }

  /** By cache name. */
  tallies(): Map<string, Tally> {
    const { caches, local } = this.engine;
    local?.countHits();
    return new Map([...caches].map(([name, cache]) => [name, this.tally(cache)]));
  }

  /** Reads the depth of the reload queues that this instance works on. Never rejects. */
  async lookAtQueues(): Promise<void> {
    const { caches, store } = this.engine;
    const look = async (cache: Cache): Promise<void> => {
      const { depth, deadLetters } = await store.jobs.inspect(cache.id);
      this.queues.set(cache, { queueDepth: depth, deadLetters });
    };
    await bestEffort(Promise.all([...caches.values()].filter(({ reader }) => reader).map(look)));
  }

  private tally(cache: Cache): Tally {
    const { running, queued } = cache.limit;
    const origin = { originRunning: running, originQueued: queued };
    const hottest = this.engine.popularity.hottest(cache).slice(0, HOT_KEYS_LISTED);
    return {
      counts: Object.assign({}, cache.counters, origin, this.queues.get(cache) ?? NO_JOBS),
      loadTime: this.loadTimes.get(cache.name) ?? emptyHistogram(),
      hotKeys: hottest.map(({ key, reads }) => ({ key: keyText(key), reads })),
    };
  }

  private count(event: CacheEvent): void {
    const { seen, loadTimes } = this;
    if (event.type === 'load') {
      let loadTime = loadTimes.get(event.cache);
      if (!loadTime) loadTimes.set(event.cache, (loadTime = emptyHistogram()));
      record(loadTime, event.durationMs);
    } else if (event.type === 'write') {
      seen.writes++;
      if (event.fenceLost) seen.lostFences++;
    } else if (event.type === 'lock') {
      seen[event.acquired ? 'acquired' : 'failed']++;
      record(this.lockWaits, event.waitedMs);
    }
  }
}
