import assert from 'node:assert/strict';
import { until } from '../../test/support/servers/process.js';
import { BATCH } from '../instance/tasks.js';
import type { Setup } from '../subjects/subject.js';
import type { Shape } from '../values.js';
import { throughput, type Experiment, type Observed } from './trial.js';

/** Fewer keys for large values, so that all of them fit in a default memory tier. */
const KEYS: Partial<Record<Shape, number>> = { '23kb': 200, '230kb': 20, '1mb': 5 };

export const keysFor = (shape: Shape): number => KEYS[shape] ?? 1000;

/** Hits on the setup's tier. No two callers are on one key at once, so none shares a reply. */
export function hits(setup: Setup, callers: number, keys = keysFor(setup.shape)): Experiment {
  return async (trial) => {
    const instance = await trial.start(setup);
    await instance.run('fill', keys);
    await instance.run('verify', keys, { ownCopy: !setup.frozen });
    const inMemory = setup.tier === 'memory' || setup.store === 'embedded';
    const observed = await trial.measure((seconds) =>
      instance.run('hits', keys, { callers, seconds, inMemory }),
    );
    assertTier(observed, observed.result.calls, inMemory);
    return {
      ...throughput(observed),
      bytes: inMemory ? undefined : (await trial.bytesInRedis()) / keys,
    };
  };
}

export function batchHits(setup: Setup, callers: number): Experiment {
  return async (trial) => {
    const instance = await trial.start(setup);
    const keys = keysFor(setup.shape);
    const inMemory = setup.tier === 'memory';
    await instance.run('fill', keys);
    const observed = await trial.measure((seconds) =>
      instance.run('batchHits', keys, { callers, seconds, inMemory }),
    );
    assertTier(observed, observed.result.calls * BATCH, inMemory);
    return throughput(observed);
  };
}

export function misses(setup: Setup, callers: number): Experiment {
  return async (trial) => {
    const instance = await trial.start(setup);
    return throughput(
      await trial.measure((seconds) => instance.run('misses', { callers, seconds })),
    );
  };
}

/** Reads of keys that a Bloom filter turns away. */
export function rejections(setup: Setup, callers: number): Experiment {
  return async (trial) => {
    const instance = await trial.start(setup);
    await until('the filter is built', async () => {
      const { passed } = await instance.run('rejections', { callers, seconds: 0.05 });
      return passed < 0.01;
    });
    const observed = await trial.measure((seconds) =>
      instance.run('rejections', { callers, seconds }),
    );
    assert(observed.result.passed < 0.01, 'the filter let absent keys through');
    return throughput(observed);
  };
}

/** Checks by Redis's own count that the hits came from the tier that the row names. */
function assertTier({ keysFound }: Observed<unknown>, reads: number, inMemory: boolean): void {
  if (inMemory) assert(keysFound < 100 + reads / 100, 'memory hits went to Redis');
  else assert(keysFound >= reads, 'Redis hits were answered from memory');
}
