import { CacheCounters } from '../engine/monitor.js';
import { type Histogram, type Latency, latencyOf, mergeHistograms } from './latency.js';

/** How many hot keys are listed for each cache. */
export const HOT_KEYS_LISTED = 10;

/** One of a cache's most read keys. */
export interface HotKeyStats {
  key: string;
  /** An estimate that halves every minute. */
  reads: number;
}

/** The figures of a cache that can be added up. */
export interface Counts extends CacheCounters {
  /** Loads that are running now. */
  originRunning: number;
  /** Loads that are waiting for their turn under `origin.concurrency`. */
  originQueued: number;
  /** Reload jobs in the fleet's queue, as seen at most 5 s ago. */
  queueDepth: number;
  /** Reload jobs that were given up. */
  deadLetters: number;
}

/** What one cache has done, or several together. */
export interface CacheFigures extends Counts {
  /** Reads that did not bypass the cache. */
  reads: number;
  /** Reads answered by a stored value, from either tier. */
  hits: number;
  /** `hits` over `reads`; 0 before the first read. */
  hitRatio: number;
  loadTime: Latency;
}

/** What one cache has done. */
export interface CacheStats extends CacheFigures {
  hotKeys: HotKeyStats[];
}

/** The state of an instance, apart from its caches. */
export interface InstanceState {
  /** Random, and new at each start. */
  instance: string;
  uptimeMs: number;
  /** `open` while Redis, or one of its shards, does not answer. Reads then go to the origin. */
  breaker: 'closed' | 'open';
  /** Whether it holds the lease that lets it answer from memory. */
  member: boolean;
  memory: { entries: number; bytes: number };
  writes: number;
  /** Writes whose fence was gone when they ended, and which therefore invalidated again. */
  lostFences: number;
  /** Invalidations that have yet to reach Redis. */
  pendingInvalidations: number;
  locks: { acquired: number; failed: number; waitTime: Latency };
  /** How far change capture is behind, on the instance that reads the changes. */
  cdcLagMs: number | undefined;
}

/** What `CacheService.stats` gives. */
export interface InstanceStats extends InstanceState {
  total: CacheFigures;
  /** By name. */
  caches: Record<string, CacheStats>;
}

/** What is measured of a cache, before anything is derived from it. */
export interface Tally {
  counts: Counts;
  loadTime: Histogram;
  hotKeys: HotKeyStats[];
}

/** Adds up tallies. */
export function sumTallies(tallies: readonly Tally[]): Tally {
  const counts: Counts = Object.assign(new CacheCounters(), {
    ...{ originRunning: 0, originQueued: 0, queueDepth: 0, deadLetters: 0 },
  });
  const names = Object.keys(counts) as (keyof Counts)[];
  const reads = new Map<string, number>();
  for (const tally of tallies) {
    // A report from another release may lack a figure.
    for (const name of names) counts[name] += tally.counts[name] || 0;
    for (const hot of tally.hotKeys) reads.set(hot.key, (reads.get(hot.key) ?? 0) + hot.reads);
  }
  const hotKeys = [...reads].map(([key, reads]) => ({ key, reads }));
  return {
    counts,
    loadTime: mergeHistograms(tallies.map(({ loadTime }) => loadTime)),
    hotKeys: hotKeys.sort((a, b) => b.reads - a.reads).slice(0, HOT_KEYS_LISTED),
  };
}

/** The reads that a stored value answered. */
export function hitsOf({ memoryHits, storeHits, staleHits }: CacheCounters): number {
  return memoryHits + storeHits + staleHits;
}

/** The reads that did not bypass the cache. */
export function readsOf(counters: CacheCounters): number {
  const { misses, merged, rejected, fenced, unavailable } = counters;
  return hitsOf(counters) + misses + merged + rejected + fenced + unavailable;
}

/** A tally with its ratio and percentiles. */
export function figuresOf({ counts, loadTime }: Tally): CacheFigures {
  const [reads, hits] = [readsOf(counts), hitsOf(counts)];
  const hitRatio = reads === 0 ? 0 : hits / reads;
  return Object.assign({ reads, hits, hitRatio }, counts, { loadTime: latencyOf(loadTime) });
}

/** The statistics of caches, by name. */
export function statsByName(tallies: Iterable<[string, Tally]>): Record<string, CacheStats> {
  return Object.fromEntries(
    [...tallies].map(([name, tally]) => [name, { ...figuresOf(tally), hotKeys: tally.hotKeys }]),
  );
}
