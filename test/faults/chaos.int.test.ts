import { describe, expect, it } from 'vitest';
import { PATIENT } from '../redis/shop.js';
import { TOPOLOGIES } from '../store/deployments.js';
import { until } from '../support/servers/index.js';
import type { Arena } from './chaos/arena.js';
import { FAULTS } from './chaos/faults.js';
import type { Figures } from './chaos/figures.js';
import { inArena, runFaults } from './chaos/run.js';

/** One fault of each kind. `npm run chaos` has them all, and also judges the slowest call. */
const SHORT = {
  single: /cut|FLUSHALL|killed|frozen|snapshot|subscriber|noeviction|allkeys-random/,
  sentinel: /primary killed/,
  cluster: /resharding|bus primary/,
};

describe('a short chaos run', { timeout: 300_000 }, () => {
  it.each(TOPOLOGIES)('finds no stale read and no error on %s', async (topology) => {
    const all: Figures[] = [];
    const onFigures = (figures: Figures) => all.push(figures);
    const plan = { only: SHORT[topology], faultMs: 1200, afterMs: 300, onFigures };

    expect(await runFaults(topology, plan)).toEqual([]);
    expect(all.flatMap(({ errors }) => errors)).toEqual([]);
    expect(all).not.toEqual([]);
    for (const { name, reads } of all) expect(reads, name).toBeGreaterThan(0);
  });

  it('does find stale reads when writers do not wait for a silent instance', async () => {
    const fault = FAULTS.single['one subscriber silent']!;
    const untilStale = (arena: Arena) =>
      until('a read is stale', async () => {
        const figures = await arena.measure('eventual', () => fault(arena, 1000), 0);
        return figures.stale > 0 && figures;
      });
    const figures = await inArena('single', untilStale, { consistency: 'eventual' });
    expect(figures && figures.failures).toContainEqual(expect.stringMatching(/\d stale reads/));
  });
});

it(
  'has no stale read, and mostly hits, on 20 keys with 10% writes',
  { timeout: 300_000 },
  async () => {
    const contend = async (arena: Arena) => {
      const writes = () => arena.checker.judge(-Infinity).writes;
      for (const kind of ['plain', 'variant', 'tagged', 'nested', 'remote'] as const) {
        await arena.apply({ keys: 20, callers: [{ count: 2, reads: [kind], writeShare: 0.1 }] });
        await arena.measure('what the last load left', async () => {}, 0);
        const goal = writes() + 200;
        const figures = await arena.measure(
          kind,
          () => until('200 writes', () => writes() >= goal),
          0,
        );

        expect(figures, kind).toMatchObject({ stale: 0, errors: [], refused: 0 });
        expect(figures.loads / figures.reads, kind).toBeLessThan(0.5);
      }
      return arena.checker.judge().examples;
    };
    expect(await inArena('single', contend, { timeout: PATIENT.timeout })).toEqual([]);
  },
);
