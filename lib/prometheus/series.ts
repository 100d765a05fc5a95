import type { CacheStats, InstanceStats } from '../observe/index.js';

/** A metric that is read from the statistics at each scrape. A name ending in `_total` is a counter's. */
export interface Series {
  name: string;
  help: string;
  labelNames: string[];
  read(stats: InstanceStats): [labels: Record<string, string>, value: number][];
}

type Figure = {
  [K in keyof CacheStats]: CacheStats[K] extends number ? K : never;
}[keyof CacheStats];

function ofCaches(name: string, help: string, figure: Figure): Series {
  const read: Series['read'] = ({ caches }) =>
    Object.entries(caches).map(([cache, stats]) => [{ cache }, stats[figure]]);
  return { name, help, labelNames: ['cache'], read };
}

function ofInstance(
  name: string,
  help: string,
  figure: (stats: InstanceStats) => number | undefined,
): Series {
  const read: Series['read'] = (stats) => {
    const value = figure(stats);
    return value === undefined ? [] : [[{}, value]];
  };
  return { name, help, labelNames: [], read };
}

const OUTCOMES: Record<string, Figure> = {
  memory: 'memoryHits',
  store: 'storeHits',
  stale: 'staleHits',
  miss: 'misses',
  merged: 'merged',
  rejected: 'rejected',
  fenced: 'fenced',
  unavailable: 'unavailable',
  bypassed: 'bypassed',
};

/** Every counter and gauge. Labels hold only cache names and fixed words, so their number is bounded. */
export const SERIES: readonly Series[] = [
  {
    name: 'reads_total',
    help: 'Reads, by how they were answered.',
    labelNames: ['cache', 'outcome'],
    read: ({ caches }) =>
      Object.entries(caches).flatMap(([cache, stats]) =>
        Object.entries(OUTCOMES).map(([outcome, figure]): [Record<string, string>, number] => [
          { cache, outcome },
          stats[figure],
        ]),
      ),
  },
  ofCaches('failed_loads_total', 'Loads that threw or timed out.', 'failedLoads'),
  ofCaches('overloaded_total', 'Loads that the origin limits refused.', 'overloaded'),
  ofCaches('refused_fills_total', 'Loaded values that a write kept out.', 'refusedFills'),
  ofCaches('uncacheable_total', 'Results that could not be stored.', 'uncacheable'),
  ofCaches('unreadable_total', 'Stored records that could not be read.', 'unreadable'),
  ofCaches('audits_total', 'Hits that were compared with the origin.', 'audits'),
  ofCaches('failed_audits_total', 'Audited hits that were stale.', 'failedAudits'),
  ofCaches('origin_running', 'Loads that are running.', 'originRunning'),
  ofCaches('origin_queued', 'Loads that wait for their turn.', 'originQueued'),
  ofCaches('queue_depth', 'Reload jobs of the whole fleet.', 'queueDepth'),
  ofCaches('dead_letters', 'Reload jobs of the whole fleet that were given up.', 'deadLetters'),
  ofInstance('writes_total', 'Writes and invalidations.', ({ writes }) => writes),
  ofInstance('lost_fences_total', 'Writes that outlived their fence.', (s) => s.lostFences),
  ofInstance(
    'pending_invalidations',
    'Invalidations owed to Redis.',
    (s) => s.pendingInvalidations,
  ),
  ofInstance('breaker_open', '1 while Redis does not answer.', (s) => Number(s.breaker === 'open')),
  ofInstance('member', '1 while memory may answer reads.', ({ member }) => Number(member)),
  ofInstance('memory_entries', 'Entries in process memory.', ({ memory }) => memory.entries),
  ofInstance('memory_bytes', 'Estimated size of those entries.', ({ memory }) => memory.bytes),
  ofInstance('cdc_lag_seconds', 'How far change capture is behind.', ({ cdcLagMs }) =>
    cdcLagMs === undefined ? undefined : cdcLagMs / 1000,
  ),
];
