import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { keysUpTo } from '../instance/origin.js';
import { TTL, type Setup } from '../subjects/subject.js';
import { valuesOf, type Shape } from '../values.js';
import { costs, latency, type Experiment } from './trial.js';

/** Invalidations of a tag, or of a whole cache, that holds `entries` entries. */
export function invalidations(setup: Setup, what: 'tag' | 'cache', entries: number): Experiment {
  return async (trial) => {
    const instance = await trial.start(setup);
    const keys = trial.scaled(entries);
    await instance.run('fill', keys);
    const observed = await trial.measure((seconds) =>
      instance.run('invalidations', what, { callers: 1, seconds }),
    );
    await instance.run('fill', 1);
    assert.equal(await instance.run('loads'), keys + 1, 'an entry outlived its invalidation');
    return latency(observed);
  };
}

export function warming(setup: Setup, entries: number): Experiment {
  return async (trial) => {
    const instance = await trial.start(setup);
    const keys = trial.scaled(entries);
    const before = await instance.run('peakMemory');
    const observed = await trial.observe(() => instance.run('warm', keys));
    return {
      score: observed.result,
      ...costs(observed, keys),
      peakMb: (await instance.run('peakMemory')) - before,
    };
  };
}

/** The bar for warming: half the rate of `redis-cli --pipe`, and at most 100,000 keys a second. */
export function warmingBar(shape: Shape, entries: number): Experiment {
  return async (trial) => {
    const rowOf = valuesOf(shape);
    const keys = keysUpTo(trial.scaled(entries));
    const bulk = (word: string): string => `$${Buffer.byteLength(word)}\r\n${word}\r\n`;
    const commands = keys.map((key) => ['SET', key, JSON.stringify(rowOf(key)), 'PX', `${TTL}`]);
    const input = Buffer.from(
      commands.map((words) => `*5\r\n${words.map(bulk).join('')}`).join(''),
    );
    const start = performance.now();
    execFileSync('redis-cli', ['-u', trial.redis.url, '--pipe'], { input });
    const rate = (keys.length * 1000) / (performance.now() - start);
    assert.equal(await trial.redis.admin.dbsize(), keys.length);
    return { score: Math.min(rate / 2, 100_000) };
  };
}

/** The memory that a process has gained after it has read `entries` distinct keys. */
export function retention(setup: Setup, entries: number): Experiment {
  return async (trial) => {
    // The row is about the process, so Redis may evict rather than hold every entry.
    await trial.redis.admin.config('SET', 'maxmemory', '1gb', 'maxmemory-policy', 'allkeys-lru');
    const instance = await trial.start(setup);
    const [retained, peak] = [await instance.run('retained'), await instance.run('peakMemory')];
    await trial.observe(() => instance.run('fill', trial.scaled(entries)));
    return {
      score: (await instance.run('retained')) - retained,
      peakMb: (await instance.run('peakMemory')) - peak,
    };
  };
}
