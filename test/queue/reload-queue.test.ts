import { AsyncLocalStorage } from 'node:async_hooks';
import type { CachingModuleOptions } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { sleep } from '../../lib/clock.js';
import { Fleet, Gate, type Instance, outage, settled } from '../support/engine/index.js';
import { problems } from '../writes/stores.js';

/** A writer with no reader, and as many workers as a test starts. */
async function setUp(options: CachingModuleOptions = {}) {
  const fleet = new Fleet({ strategy: 'queued', ...options });
  const { clock } = fleet;
  const writer = await fleet.start();
  await clock.advance(2000);
  return {
    clock,
    writer,
    write: (key: unknown, more = {}) =>
      clock.run(writer.cache.invalidate({ name: 'price', key, ...more })),
    queue: () => fleet.store.jobs.inspect('price'),
    async worker<A extends unknown[]>(load: (...args: A) => unknown, reader = {}) {
      const instance = await fleet.start();
      const find = instance.cached('price', load, reader);
      await settled();
      return Object.assign(instance, { find });
    },
  };
}

describe('a job', () => {
  it('is retried with growing pauses, and ends as a dead letter', async () => {
    const { clock, write, worker, queue } = await setUp();
    const times: number[] = [];
    const instance = await worker(() => {
      times.push(clock.now());
      throw new RangeError('password=secret');
    });
    await write(1);
    await clock.advance(60_000);
    const pauses = times.slice(1).map((time, n) => time - times[n]!);
    expect(pauses).toHaveLength(4);
    pauses.forEach((pause, n) => expect(pause).toBeGreaterThanOrEqual(100 * 2 ** n));
    expect(await queue()).toEqual({ depth: 0, deadLetters: 1 });
    expect(instance.events).toContainEqual(
      expect.objectContaining({ source: 'queue', cache: 'price', error: expect.any(RangeError) }),
    );
    expect(problems(instance)).toEqual(['A reload of "price" was given up after 5 attempts']);
  });

  it('stays with a slow worker, and passes on when that one dies', async () => {
    const { clock, write, worker, writer } = await setUp();
    const stuck = new Gate();
    const first = await worker(() => stuck.pass());
    await write(1);
    await stuck.reached;
    const second = await worker(() => 'fresh');
    await clock.advance(20_000);
    expect(second.counters('price').loads).toBe(0);
    first.link.down = true;
    await clock.advance(4000);
    expect(await writer.cache.get('price', 1)).toEqual({ value: 'fresh' });
  });

  it('waits out a fence without using up its attempts', async () => {
    const { clock, write, worker, writer } = await setUp();
    const instance = await worker(() => 'fresh');
    await write(1, { settle: '30s' });
    await clock.advance(29_000);
    expect(instance.counters('price').loads).toBe(0);
    await clock.advance(2000);
    expect(await writer.cache.get('price', 1)).toEqual({ value: 'fresh' });
  });

  it('is found by polling if its announcement is lost', async () => {
    const { clock, write, worker } = await setUp();
    const instance = await worker(() => 1);
    instance.link.deafen();
    await write(1);
    await clock.advance(6000);
    expect(instance.counters('price').loads).toBe(1);
  });

  it('never fails the write that could not queue it', async () => {
    const { write, worker, writer } = await setUp();
    let price = 1;
    const { find } = await worker((_: number) => price);
    await find(1);
    writer.link.next('jobs.push', outage);
    price = 2;
    await write(1);
    expect(await find(1)).toBe(2);
  });

  it.each([
    ['takes its key from an object', { key: (query: any) => query.id }],
    ['has a callback that needs more arguments', { vary: (_: any, more: any) => more.locale }],
    ['does not accept the key', { acceptKey: () => false }],
    ['is bypassed', { mode: 'bypass' }],
  ])('is dropped if the reader %s', async (_, reader) => {
    const { clock, write, worker, queue } = await setUp();
    const instance = await worker(() => 1, reader);
    await write(1);
    await clock.advance(60_000);
    expect(instance.counters('price').loads).toBe(0);
    expect(await queue()).toEqual({ depth: 0, deadLetters: 0 });
  });
});

describe('the queue', () => {
  it('costs few reloads for a key that is written faster than it loads', async () => {
    const { clock, write, worker, writer } = await setUp();
    let [price, loads] = [0, 0];
    const load = async (seen = price) => (loads++, await sleep(clock, 100), seen);
    await Promise.all([worker(() => load()), worker(() => load())]);
    while (price < 500) {
      price++;
      await write(1);
      await clock.advance(20);
    }
    await clock.advance(1000);
    expect(await writer.cache.get('price', 1)).toEqual({ value: 500 });
    expect(loads).toBeLessThanOrEqual(50);
  });

  it('is bounded, and says so', async () => {
    const { write, queue, writer } = await setUp({ queue: { maxJobs: 3 } });
    for (const key of [1, 2, 3, 1, 4]) await write(key);
    expect((await queue()).depth).toBe(3);
    expect(problems(writer)).toEqual([expect.stringContaining('"price" is full')]);
  });

  it('runs `concurrency` jobs at a time', async () => {
    const { write, worker } = await setUp({ queue: { concurrency: 2 } });
    const gate = new Gate();
    await worker(() => gate.pass());
    for (const key of [1, 2, 3, 4, 5]) await write(key);
    expect(gate.arrivals).toBe(2);
    await gate.open();
    expect(gate.arrivals).toBe(5);
  });

  it('is drained at shutdown, also of a job that was not announced yet', async () => {
    const { clock, worker, queue } = await setUp();
    const instance = await worker(() => sleep(clock, 100));
    instance.link.every('jobs.push', ({ run }) => {
      instance.link.deafen();
      return run().finally(() => instance.link.hear('lose'));
    });
    await clock.run(instance.cache.invalidate({ name: 'price', keys: [...Array(20).keys()] }));
    await clock.run(instance.stop());
    expect(instance.counters('price').loads).toBe(20);
    expect((await queue()).depth).toBe(0);
  });

  it('holds up shutdown for `drain` at most, and keeps the job for another worker', async () => {
    const { clock, write, worker, queue } = await setUp({ queue: { drain: '1s' } });
    const instance = await worker(() => new Gate().pass());
    await write(1);
    await clock.run(instance.stop(), 1500);
    expect((await queue()).depth).toBe(1);
  });
});

describe('a scoped reader', () => {
  const tenant = new AsyncLocalStorage<string>();
  const scope = () => tenant.getStore();
  const cachedFor = (name: string, { cache }: Instance) =>
    tenant.run(name, () => cache.get('price', 1));

  it("is reloaded in the writer's scope alone", async () => {
    const { write, worker } = await setUp({
      scope,
      enterScope: (id, work) => tenant.run(id, work),
    });
    const instance = await worker(() => `of ${scope()}`);
    await tenant.run('acme', () => write(1));
    expect(await cachedFor('acme', instance)).toEqual({ value: 'of acme' });
    expect(await cachedFor('other', instance)).toBeUndefined();
  });

  it('is not reloaded without `enterScope`, and says why', async () => {
    const { write, worker } = await setUp({ scope });
    const instance = await worker(() => 1);
    await tenant.run('acme', () => write(1));
    expect(instance.counters('price').loads).toBe(0);
    expect(problems(instance)).toEqual([expect.stringContaining('`enterScope`')]);
  });
});

it("reloads under `reload: 'if-hot'` a key that is hit only in memory, and no other", async () => {
  const { clock, worker } = await setUp({ strategy: 'delete-then-update' });
  const { find, cache } = await worker((id: number) => id);
  await find(2);
  for (let n = 0; n < 200; n++) await find(1);
  await clock.run(cache.invalidate({ name: 'price', keys: [1, 2], reload: 'if-hot' }));
  expect([await cache.get('price', 1), await cache.get('price', 2)]).toEqual([
    { value: 1 },
    undefined,
  ]);
});
