import { backOff, sleep } from '../clock.js';
import type { Engine } from '../engine/engine.js';
import { type Step, STEP_MS, STEPS, type Traffic } from './history.js';
import { type Latency, latencyOf, mergeHistograms } from './latency.js';
import { readReports, type Report } from './report.js';
import {
  type CacheFigures,
  type CacheStats,
  figuresOf,
  type InstanceState,
  statsByName,
  sumTallies,
  type Tally,
} from './stats.js';

/** How long the instances have to answer. */
const PATIENCE_MS = 1500;
/** By how much two instances' estimates of the store's time may differ. */
const SKEW_MS = 2;

/** One instance of the fleet. */
export interface FleetInstance extends InstanceState {
  host: string;
  pid: number;
  /** It did not answer in time, so its figures are those of its last report. */
  silent: boolean;
  total: CacheFigures;
}

/** What the fleet did in two seconds. The counts are rates, per second. */
export interface Activity extends Traffic {
  /** How long ago those seconds ended. */
  agoMs: number;
  loadTime: Latency;
}

/** What `CacheService.fleetStats` gives: the figures of the instances that are running now. */
export interface FleetStats {
  instances: FleetInstance[];
  total: CacheFigures;
  /** By name. */
  caches: Record<string, CacheStats>;
  /** The last two minutes, oldest first. */
  activity: Activity[];
}

/** Asks every instance for its figures, and adds them up. */
export async function gatherFleet({ store, clock }: Engine): Promise<FleetStats> {
  const askedAt = store.now();
  const isAnswer = ({ at, detailed }: Report): boolean => detailed && at >= askedAt - SKEW_MS;
  await store.telemetry.askForReports();
  let reports: Report[];
  let polls = 0;
  do {
    await sleep(clock, backOff(polls++, 20, 400));
    reports = await readReports(store);
  } while (!reports.every(isAnswer) && store.now() - askedAt < PATIENCE_MS);

  const caches = talliesByCache(reports);
  const total = sumTallies(reports.map((report) => report.total));
  const { queueDepth, deadLetters } = sumTallies([...caches.values()]).counts;
  return {
    instances: reports
      .map((report) => instanceOf(report, !isAnswer(report)))
      .sort((a, b) => a.host.localeCompare(b.host) || a.pid - b.pid),
    total: { ...figuresOf(total), queueDepth, deadLetters },
    caches: statsByName(caches),
    activity: activityOf(reports, askedAt),
  };
}

function instanceOf({ state, host, pid, total }: Report, silent: boolean): FleetInstance {
  return { ...state, host, pid, silent, total: figuresOf(total) };
}

function talliesByCache(reports: readonly Report[]): Map<string, Tally> {
  const named = reports.flatMap(({ caches }) => caches);
  const tallies = new Map<string, Tally>();
  for (const [name, group] of groupBy(named, ([name]) => name)) {
    const tally = sumTallies(group.map(([, each]) => each));
    // A queue belongs to the whole fleet, so every instance reports the same one.
    for (const shared of ['queueDepth', 'deadLetters'] as const) {
      tally.counts[shared] = Math.max(...group.map(([, { counts }]) => counts[shared]));
    }
    tallies.set(name, tally);
  }
  return tallies;
}

function activityOf(reports: readonly Report[], now: number): Activity[] {
  const steps = reports.flatMap((report) => report.steps);
  const activity: Activity[] = [];
  for (const [index, group] of groupBy(steps, (step: Step) => step.index)) {
    const agoMs = Math.round(now - (index + 1) * STEP_MS);
    // Some instance may not have closed a step that has only just ended.
    if (agoMs < STEP_MS / 10 || agoMs > STEPS * STEP_MS) continue;
    const rate = (name: keyof Traffic): number =>
      (group.reduce((sum, step) => sum + step[name], 0) * 1000) / STEP_MS;
    activity.push({
      agoMs,
      reads: rate('reads'),
      hits: rate('hits'),
      memoryHits: rate('memoryHits'),
      loads: rate('loads'),
      loadTime: latencyOf(mergeHistograms(group.map(({ loadTime }) => loadTime))),
    });
  }
  return activity.sort((a, b) => b.agoMs - a.agoMs);
}

function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    group.push(item);
    groups.set(keyOf(item), group);
  }
  return groups;
}
