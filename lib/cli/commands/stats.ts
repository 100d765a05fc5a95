import ms from 'ms';
import { gatherFleet } from '../../observe/fleet.js';
import type { CacheFigures, FleetInstance, FleetStats } from '../../observe/index.js';
import { expectAtMost } from '../arguments.js';
import type { Command } from '../command.js';
import { count, percent, size, table } from '../format.js';

const HOT_KEYS_SHOWN = 10;

/** `breakwater stats`: the figures that the running instances report. */
export const stats: Command = {
  flags: [],
  prepare(args) {
    expectAtMost(0, args);
    return async ({ deployment }) => {
      const fleet = await gatherFleet(await deployment.engine());
      if (fleet.instances.length === 0) {
        const failure = `No instance runs under the prefix "${deployment.prefix ?? ''}".`;
        return { data: fleet, lines: [], failure };
      }
      const lines = [...caches(fleet), '', ...instances(fleet), ...hotKeys(fleet)];
      return { data: fleet, lines };
    };
  },
};

function caches({ caches, total }: FleetStats): string[] {
  const row = ([name, each]: [string, CacheFigures]): string[] => [
    name,
    count(each.reads),
    each.reads === 0 ? '-' : percent(each.hitRatio),
    ...[each.memoryHits, each.storeHits, each.staleHits, each.merged].map(count),
    ...[each.rejected, each.fenced, each.loads].map(count),
    each.loadTime.count === 0 ? '-' : `${each.loadTime.p95Ms} ms`,
    count(each.queueDepth),
  ];
  return table([
    'CACHE,READS,HITS,MEMORY,REDIS,STALE,MERGED,REJECTED,FENCED,LOADS,LOAD P95,QUEUE'.split(','),
    ...Object.entries(caches)
      .sort(([, a], [, b]) => b.reads - a.reads)
      .map(row),
    row(['(all)', total]),
  ]);
}

function instances({ instances }: FleetStats): string[] {
  const row = (each: FleetInstance): string[] => [
    `${each.host} (${each.pid})`,
    each.silent ? 'silent' : each.breaker === 'open' ? 'breaker open' : 'ok',
    ms(each.uptimeMs),
    ...[each.total.reads, each.writes, each.memory.entries].map(count),
    size(each.memory.bytes),
    each.cdcLagMs === undefined ? '-' : ms(Math.round(each.cdcLagMs)),
  ];
  const header = 'INSTANCE,STATE,UP,READS,WRITES,ENTRIES,MEMORY,CDC LAG'.split(',');
  return table([header, ...instances.map(row)], 2);
}

function hotKeys({ caches }: FleetStats): string[] {
  const rows = Object.entries(caches)
    .flatMap(([name, { hotKeys }]) => hotKeys.map((hot) => ({ name, ...hot })))
    .sort((a, b) => b.reads - a.reads)
    .slice(0, HOT_KEYS_SHOWN)
    .map(({ name, key, reads }) => [name, key, count(reads)]);
  return rows.length === 0
    ? []
    : ['', ...table([['CACHE', 'HOT KEY', 'RECENT READS'], ...rows], 2)];
}
