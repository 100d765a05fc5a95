import type { Dice } from './dice.js';

/** Short, so that a run of a few seconds sees each of them run out. */
export const LEASES = { membership: 200, fence: 1500, fill: 300 };

const READS = ['plain', 'variant', 'page', 'batch', 'getOrLoad', 'get'] as const;
const WRITES = ['key', 'tag', 'all', 'clear', 'resultKey', 'put', 'queued', 'scope'] as const;
const WIRE_FAULTS = ['loss', 'lateness', 'duplication'] as const;
const EVENTS = [
  ...['eviction', 'flush', 'failover'],
  ...['partition', 'silence', 'reconnect', 'pause', 'crash', 'restart'],
] as const;

export type ReadKind = (typeof READS)[number];
export type WriteKind = (typeof WRITES)[number] | 'set';
export type EventKind = (typeof EVENTS)[number];
export type Scenario = ReturnType<typeof anyScenario>;
export type Theme = keyof typeof THEMES;

/** Nothing in the way of a theme's race. */
const QUIET: Partial<Scenario> = {
  ...{ ids: [0, 1], reads: ['plain', 'variant', 'batch'], writes: ['key', 'tag', 'put'] },
  ...{ bloom: false, hot: false, warms: false, keepsVersions: false, tagged: true, local: true },
  ...{ wireFaults: [], wireMs: 5, queryMs: 10, workMs: 0, failingQueries: 0 },
  ...{ ttl: 600_000, concurrency: 100, writeGapMs: 200, eventGapMs: 2000 },
};

/** Races that need too many things at once for a scenario drawn at random to meet them often. */
const THEMES = {
  nesting: { reads: ['plain', 'page'], writes: ['key'], events: ['silence'], writeGapMs: 120 },
  amnesia: { events: ['flush'] },
  deafness: { events: ['silence', 'partition'], ids: [0, 1, 2], writeGapMs: 120 },
  slowLoads: { events: ['partition'], reads: ['plain'], queryMs: 1400, ttl: 50, eventGapMs: 400 },
  slowWrites: { events: ['flush'], workMs: 900, writeGapMs: 400, eventGapMs: 900 },
  echoes: { events: ['reconnect'], wireFaults: ['duplication'], writes: ['key', 'tag', 'all'] },
  failover: { events: ['failover'], ids: [0, 1, 2], eventGapMs: 600 },
  puts: { events: ['pause', 'crash'], writes: ['put'], ids: [0], queryMs: 300, writeGapMs: 150 },
  // A read that loads would often store the new row before the warm-up could store the old.
  warming: {
    events: ['pause', 'crash', 'eviction'],
    warms: true,
    reads: ['get'],
    queryMs: 1400,
    workMs: 200,
  },
} satisfies Record<string, Partial<Scenario>>;

/** One seed in three has a theme, and the themes take turns. */
export function themeOf(seed: number): Theme | undefined {
  const themes = Object.keys(THEMES) as Theme[];
  return seed % 3 === 0 ? themes[(seed / 3) % themes.length] : undefined;
}

export function scenarioOf(dice: Dice, theme: Theme | undefined): Scenario {
  return { ...anyScenario(dice), ...(theme && { ...QUIET, ...THEMES[theme] }) };
}

/**
 * What one run consists of. Each takes only some of the features and faults, because a race
 * between a few is far likelier when the rest do not keep emptying the cache.
 */
function anyScenario(dice: Dice) {
  const bloom = dice.chance(0.15);
  // `set` is ordered by versions alone, so it needs every write to have one, and their marks kept.
  const onlySets = dice.chance(0.05);
  const writes: WriteKind[] = onlySets ? ['set'] : dice.some(WRITES, 0.3);
  return {
    instances: dice.pick([2, 3, 3]),
    ids: bloom ? [0, 1, 2, 3, 4] : dice.pick([[0], [0, 1], [0, 1, 2]]),
    reads: dice.some(READS, 0.4),
    // Only a write that names its key, or the whole cache, can tell a Bloom filter of a new row.
    writes: writes.map((kind) => (bloom && kind === 'tag' ? 'key' : kind)),
    wireFaults: WIRE_FAULTS.filter(() => dice.chance(0.3)),
    events: dice.some(EVENTS, 0.15),
    bloom,
    keepsVersions: onlySets,
    versioned: onlySets || dice.chance(0.3),
    tagged: writes.includes('tag') || dice.chance(0.3),
    hot: dice.chance(0.2),
    warms: !onlySets && dice.chance(0.2),
    local: dice.chance(0.85),
    ttl: onlySets ? 600_000 : dice.pick([150, 600_000, 600_000]),
    stale: dice.pick([{}, {}, { staleWhileRevalidate: 500 }, { staleIfError: 500 }]),
    concurrency: dice.pick([1, 2, 100]),
    wireMs: dice.pick([5, 5, 30, 90]),
    queryMs: dice.pick([10, 10, 80, 700]),
    /** The longest that a write works before it commits. */
    workMs: dice.pick([0, 0, 0, 900]),
    /** The mean time from one write, or one fault, to the next. */
    writeGapMs: dice.pick([90, 200, 400]),
    eventGapMs: dice.pick([200, 600, 2000]),
    failingQueries: dice.pick([0, 0, 0.1]),
  };
}
