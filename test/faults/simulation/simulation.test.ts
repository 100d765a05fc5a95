import { describe, expect, it } from 'vitest';
import { SABOTAGES } from './sabotages.js';
import { themeOf } from './scenario.js';
import { complaint, simulate } from './simulation.js';

const SEEDS = Array.from({ length: 2000 }, (_, i) => i + 1);
const SEEDS_PER_TEST = 100;
const PATIENT = { timeout: 300_000 };

describe('the simulation', PATIENT, () => {
  it.each(SEEDS.filter((seed) => seed % SEEDS_PER_TEST === 1))(
    'finds no stale read, hang, overload or leaked timer in the seeds from %i',
    async (first) => {
      const complaints = [];
      for (let seed = first; seed < first + SEEDS_PER_TEST; seed++) {
        complaints.push(complaint(seed, await simulate(seed)));
      }
      expect(complaints.filter(Boolean).join('\n')).toBe('');
    },
  );

  it('gives one history for one seed, whether it is traced or not', async () => {
    const run = async (seed: number) => {
      const steps: string[] = [];
      const report = await simulate(seed, {}, (who, what) => steps.push(`${who} ${what}`));
      return { report, steps };
    };
    for (const seed of SEEDS.slice(0, 10)) {
      const first = await run(seed);
      expect(await run(seed)).toEqual(first);
      expect(await simulate(seed)).toEqual(first.report);
    }
  });

  it('reaches every kind of answer, write and fault, and the features on top of the engine', async () => {
    const unseen = new Set([
      ...['memoryHits', 'storeHits', 'staleHits', 'misses'],
      ...['merged', 'fenced', 'unavailable', 'rejected'],
      ...['READ batch', 'READ page', 'WARM', 'WRITE put', 'WRITE scope'],
      ...['FAULT crash', 'FAULT pause', 'FAULT eviction', 'FAULT failover'],
      // A versioned set, a queued reload, a Bloom filter, a hot key's failed refresh, an intent.
      ...['guards.beginUnlessOlder', 'jobs.finish', 'filters.install', 'entries.prolong'],
      'bus.intend',
    ]);
    for (const seed of SEEDS) {
      const { outcomes } = await simulate(seed, {}, (_who, what) => unseen.delete(what));
      for (const [name, count] of Object.entries(outcomes)) if (count > 0) unseen.delete(name);
      if (unseen.size === 0) break;
    }
    expect([...unseen]).toEqual([]);
  });

  it.each(Object.entries(SABOTAGES))('catches a broken rule, %s', async (_name, sabotage) => {
    for (const seed of SEEDS.filter((seed) => themeOf(seed) === sabotage.theme)) {
      const report = await simulate(seed, sabotage);
      if (report.stale === 0) continue;
      expect(complaint(seed, report)).toContain(`Seed ${seed}: a stale read`);
      return;
    }
    expect.fail('No seed gave a stale read');
  });
});
