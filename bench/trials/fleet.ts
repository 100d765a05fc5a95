import assert from 'node:assert/strict';
import { tempDir } from '../../test/support/servers/process.js';
import type { History } from '../instance/tasks.js';
import type { Setup } from '../subjects/subject.js';
import { quantile, sum, time } from '../timing.js';
import { latency, throughput, type Experiment } from './trial.js';

const KEYS = 1000;
/** Until V8 has compiled the write path in every process, that takes a third of the processors. */
const WARM_UP = 8;

/** Three instances of 32 callers each, on Zipf keys with an origin of 2 ms. One call in `period` writes. */
export function mixed(setup: Setup, period: number): Experiment {
  return async (trial) => {
    const database = tempDir('origin');
    try {
      const instances = await trial.startMany(3, {
        ...setup,
        originMs: 2,
        database: database.path,
      });
      for (const instance of instances) await instance.run('fill', KEYS);
      const { result: runs, ...counts } = await trial.measure(
        (seconds) =>
          Promise.all(
            instances.map((instance, seed) =>
              instance.run('mixed', KEYS, period, seed, { callers: 32, seconds }),
            ),
          ),
        WARM_UP,
      );
      const result = {
        calls: sum(runs.map(({ calls }) => calls)),
        rate: sum(runs.map(({ rate }) => rate)),
        p50: Math.max(...runs.map(({ p50 }) => p50)),
        p99: Math.max(...runs.map(({ p99 }) => p99)),
      };
      return { ...throughput({ result, ...counts }), staleReads: countStaleReads(runs) };
    } finally {
      await database.remove();
    }
  };
}

/** Counts the reads that started after a write had returned, and got a version from before it. */
function countStaleReads(histories: History[]): number {
  const events = histories
    .flatMap(({ reads, writes }) => [...eventsIn(reads, false), ...eventsIn(writes, true)])
    .sort((a, b) => a.at - b.at);
  const floors = new Map<number, number>();
  let stale = 0;
  for (const { key, version, isWrite } of events) {
    const floor = floors.get(key) ?? 0;
    if (isWrite) floors.set(key, Math.max(floor, version));
    else if (version < floor) stale++;
  }
  return stale;
}

interface Event {
  key: number;
  at: number;
  version: number;
  isWrite: boolean;
}

function* eventsIn(triples: number[], isWrite: boolean): Generator<Event> {
  for (let i = 0; i < triples.length; i += 3) {
    const [key, at, version] = triples.slice(i, i + 3) as [number, number, number];
    yield { key, at, version, isWrite };
  }
}

/** One caller's writes, which every other instance must acknowledge. */
export function writes(setup: Setup, count: number): Experiment {
  return async (trial) => {
    const writer = await trial.start(setup);
    const readers = await trial.startMany(Math.max(2, trial.scaled(count - 1)), setup);
    for (const instance of [writer, ...readers]) await instance.run('fill', 100);
    return latency(
      await trial.measure((seconds) => writer.run('writes', 100, { callers: 1, seconds }), WARM_UP),
    );
  };
}

export const roundTrip: Experiment = async (trial) =>
  latency(
    await trial.measure((seconds) => time(() => trial.redis.admin.ping(), { callers: 1, seconds })),
  );

/** How long after one instance's load ends another instance that waits for it is answered. */
export function waiting(setup: Setup): Experiment {
  return async (trial) => {
    const instances = await trial.startMany(2, { ...setup, originMs: 40 });
    let key = 0;
    const { result: delays } = await trial.measure(async (seconds) => {
      const measured: number[] = [];
      await time(
        async () => {
          key++;
          const reads = await Promise.all(
            instances.map((instance) => instance.run('timedRead', `${key}`)),
          );
          const loadEndedAt = reads.find((read) => read.loadEndedAt)?.loadEndedAt;
          const waiter = reads.find((read) => !read.loadEndedAt);
          assert(loadEndedAt && waiter, 'two readers of a cold key did not share one load');
          measured.push(waiter.answeredAt - loadEndedAt);
        },
        { callers: 1, seconds },
      );
      return measured;
    });
    const p50 = quantile(delays, 0.5);
    return { score: p50, p50, p99: quantile(delays, 0.99) };
  };
}
