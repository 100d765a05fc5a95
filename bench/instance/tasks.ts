import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Subject } from '../subjects/subject.js';
import { sharedNow, time, type Load, type Timing } from '../timing.js';
import { stampOf, type Value } from '../values.js';
import { keysUpTo, type Origin } from './origin.js';
import { zipfSeries } from './zipf.js';

/** Flat triples of key, time and version: when a read started, or when a write returned. */
export interface History {
  reads: number[];
  writes: number[];
}

export const BATCH = 100;

/** What the benchmark can ask of a subject's process. Each task checks the answers it times. */
export class Tasks {
  private unusedKey = 1_000_000_000;

  constructor(
    private readonly subject: Subject,
    private readonly origin: Origin,
  ) {}

  port(): number {
    return this.ability('port');
  }

  loads(): number {
    return this.origin.loads;
  }

  /** Reads each of the first `keys` keys once. */
  async fill(keys: number): Promise<void> {
    const read = this.ability('read');
    let next = 0;
    const caller = async (): Promise<void> => {
      while (next < keys) await read(`${next++}`);
    };
    await Promise.all(Array.from({ length: 64 }, caller));
  }

  /** Checks that hits are right, and that callers get a copy each if they are meant to. */
  async verify(keys: number, { ownCopy }: { ownCopy: boolean }): Promise<void> {
    const read = this.ability('read');
    for (const key of keysUpTo(keys)) {
      const value = await read(key);
      assert.deepEqual(value, this.origin.rowOf(key));
      if (ownCopy) assert.notEqual(value, await read(key), 'two callers got the same object');
    }
  }

  hits(keys: number, load: Load): Promise<Timing> {
    const read = this.ability('read');
    const names = keysUpTo(keys);
    return this.withoutLoads(() => time((n) => read(names[n % keys] as string), load));
  }

  async batchHits(keys: number, load: Load): Promise<Timing> {
    const readMany = this.ability('readMany');
    const names = keysUpTo(keys);
    const batches = Array.from({ length: keys / BATCH }, (_, i) =>
      names.slice(i * BATCH, (i + 1) * BATCH),
    );
    for (const batch of batches) {
      assert.deepEqual(
        await readMany(batch),
        batch.map((key) => this.origin.rowOf(key)),
      );
    }
    return this.withoutLoads(() =>
      time((n) => readMany(batches[n % batches.length] as string[]), load),
    );
  }

  async misses(load: Load): Promise<Timing> {
    const read = this.ability('read');
    const before = this.origin.loads;
    const timing = await time(() => read(`${this.unusedKey++}`), load);
    assert.equal(this.origin.loads - before, timing.calls, 'not every call was one load');
    const last = `${this.unusedKey - 1}`;
    assert.deepEqual(await this.withoutLoads(() => read(last)), this.origin.rowOf(last));
    return timing;
  }

  /** Reads keys that have no row, and says which share of them reached the origin. */
  async rejections(load: Load): Promise<Timing & { passed: number }> {
    const read = this.ability('read');
    const before = this.origin.loads;
    assert.equal(await read(`-${this.unusedKey++}`), null);
    const timing = await time(() => read(`-${this.unusedKey++}`), load);
    return { ...timing, passed: (this.origin.loads - before) / timing.calls };
  }

  /** Zipf keys, with one write in `period` calls. */
  async mixed(keys: number, period: number, seed: number, load: Load): Promise<Timing & History> {
    const [read, write] = [this.ability('read'), this.ability('write')];
    const names = keysUpTo(keys);
    // A prime length, so that the writes fall on other places of the series in each pass.
    const series = zipfSeries(keys, 20_011, seed);
    const history: History = { reads: [], writes: [] };
    const timing = await time(async (n) => {
      const rank = series[n % series.length] as number;
      const key = names[rank] as string;
      if (n % period === period - 1) {
        let version = 0;
        await write(key, async () => {
          version = await this.origin.update(key);
        });
        history.writes.push(rank, sharedNow(), version);
      } else {
        const startedAt = sharedNow();
        const { id, version } = stampOf((await read(key)) as Value);
        assert.equal(id, key);
        history.reads.push(rank, startedAt, version);
      }
    }, load);
    return { ...timing, ...history };
  }

  /** Writes whose method does nothing, so all their time is the cache's. */
  writes(keys: number, load: Load): Promise<Timing> {
    const write = this.ability('write');
    return time((n) => write(`${n % keys}`, () => Promise.resolve()), load);
  }

  invalidations(what: 'tag' | 'cache', load: Load): Promise<Timing> {
    const invalidate = this.ability('invalidate');
    return time(() => invalidate(what), load);
  }

  /** One read, with when it was answered and when its load ended, if this process ran one. */
  async timedRead(key: string): Promise<{ answeredAt: number; loadEndedAt?: number }> {
    const before = this.origin.loads;
    const value = await this.ability('read')(key);
    const answeredAt = sharedNow();
    assert.deepEqual(value, this.origin.rowOf(key));
    return {
      answeredAt,
      ...(this.origin.loads > before && { loadEndedAt: this.origin.lastLoadEndedAt }),
    };
  }

  /** Gives the keys warmed in a second. */
  async warm(keys: number): Promise<number> {
    const { rowOf } = this.origin;
    const start = performance.now();
    await this.ability('warm')(function* () {
      for (let n = 0; n < keys; n++) yield [`${n}`, rowOf(`${n}`)];
    });
    const rate = (keys * 1000) / (performance.now() - start);
    const last = `${keys - 1}`;
    assert.deepEqual(await this.withoutLoads(() => this.ability('read')(last)), rowOf(last));
    return rate;
  }

  /** Megabytes in use on and off the heap, after a collection. */
  async retained(): Promise<number> {
    assert(gc, 'needs --expose-gc');
    gc();
    // Buffers are given back a moment after the collection that found them dead.
    await sleep(100);
    gc();
    const { heapUsed, external } = process.memoryUsage();
    return (heapUsed + external) / 1e6;
  }

  /** Milliseconds of processor time so far, on all threads. */
  cpu(): number {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1000;
  }

  /** The most megabytes that the process has had resident. */
  peakMemory(): number {
    return (process.resourceUsage().maxRSS * 1024) / 1e6;
  }

  private ability<Name extends keyof Subject>(name: Name): NonNullable<Subject[Name]> {
    const ability = this.subject[name];
    assert(ability, `this subject has no ${name}`);
    return ability;
  }

  private async withoutLoads<T>(work: () => Promise<T>): Promise<T> {
    const before = this.origin.loads;
    const result = await work();
    assert.equal(this.origin.loads - before, 0, 'calls that should have hit reached the origin');
    return result;
  }
}
