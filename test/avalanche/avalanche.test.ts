import { NotFoundException } from '@nestjs/common';
import { describe, expect, it, vi } from 'vitest';
import { LoadTimeoutError } from '../../lib/errors.js';
import { Fleet, Gate, isPending, settled } from '../support/engine/index.js';
import { problems, range } from '../support/stores.js';

const DOWN = new Error('Database down');
const never = () => new Promise<never>(() => {});

/** Key 1 is cached as 'old' for a second, and loads as 'new' from then on. */
async function shop(options: object, module: object = {}) {
  const fleet = new Fleet(module);
  const instance = await fleet.start();
  await fleet.clock.advance(2000);
  const load = vi.fn(async (_id: number): Promise<string | null> => 'new');
  const all = { ttl: '1s', jitter: 0, tags: ['catalogue'], ...options };
  const find = instance.cached('product', load, all);
  await instance.cache.getOrLoad('product', 1, () => 'old');
  const another = async () => (await fleet.start()).cached('product', load, all);
  return { clock: fleet.clock, instance, load, find, another };
}

const WRITES = [
  { name: 'product', key: 1 },
  { name: 'product', all: true },
  { tags: ['catalogue'] },
];

describe('staleWhileRevalidate', () => {
  const options = { staleWhileRevalidate: '10s' };

  it('answers at once on every instance, while one of them loads', async () => {
    const { clock, load, find, another } = await shop(options);
    const finders = [find, await another(), await another()];
    const readAll = () => Promise.all(range(30).map((i) => finders[i % 3]!(1)));
    const slow = new Gate();
    load.mockImplementation(() => slow.pass().then(() => 'new'));
    await clock.advance(5000);

    for (let left = 2; left > 0; left--) expect(new Set(await readAll())).toEqual(new Set(['old']));
    await slow.open();

    expect(new Set(await readAll())).toEqual(new Set(['new']));
    expect(load).toHaveBeenCalledOnce();
  });

  it('reports failed reloads, and ends with its window', async () => {
    const { clock, instance, load, find } = await shop(options);
    load.mockRejectedValue(DOWN);
    await clock.advance(10_900);
    expect(await find(1)).toBe('old');

    await clock.advance(100);

    await expect(find(1)).rejects.toBe(DOWN);
    expect(problems(instance)).toEqual(['A background refresh of "product" failed']);
  });

  it.each(WRITES)('serves nothing that a write to %o has dropped', async (target) => {
    const { clock, instance, find } = await shop(options);
    await clock.advance(2000);
    await instance.cache.invalidate(target);
    expect(await find(1)).toBe('new');
  });

  it('serves no expired absence', async () => {
    const { clock, load, find } = await shop({ ...options, absentTtl: '1s' });
    load.mockResolvedValueOnce(null);
    await find(2);
    await clock.advance(2000);
    expect(await find(2)).toBe('new');
  });

  it('is not taken from the module by a method whose `vary` may hide a transaction', async () => {
    const { clock, find } = await shop({ vary: () => undefined }, options);
    await clock.advance(2000);
    expect(await find(1)).toBe('new');
  });
});

describe('staleIfError', () => {
  const options = { staleIfError: '10s' };

  it('stands in for a failed load within its window, and only then', async () => {
    const { clock, load, find } = await shop(options);
    load.mockRejectedValue(DOWN);
    await clock.advance(5000);
    expect(await Promise.all([find(1), find(1)])).toEqual(['old', 'old']);
    await clock.advance(6000);
    await expect(find(1)).rejects.toBe(DOWN);
  });

  it('gives way to a load that succeeds, or finds the row gone', async () => {
    const { clock, load, find } = await shop(options);
    await clock.advance(2000);
    expect(await find(1)).toBe('new');
    await clock.advance(2000);
    load.mockRejectedValue(new NotFoundException());
    await expect(find(1)).rejects.toThrow(NotFoundException);
  });

  it('stands in for a load that times out, or that the origin limit refuses', async () => {
    const origin = { timeout: '1s', concurrency: 1, queue: 0 };
    const { clock, load, find } = await shop({ ...options, origin });
    load.mockImplementation(never);
    await clock.advance(2000);
    expect(await clock.run(find(1))).toBe('old');

    void find(2).catch(() => {});
    await settled();
    expect(await find(1)).toBe('old');
  });

  it.each(WRITES)('serves nothing after a write to %o during the load', async (target) => {
    const { clock, instance, load, find } = await shop(options);
    const slow = new Gate();
    load.mockImplementation(() => slow.pass().then(() => Promise.reject(DOWN)));
    await clock.advance(2000);
    const during = find(1);
    await slow.reached;

    await instance.cache.invalidate(target);
    const results = Promise.allSettled([during, find(1)]);
    await slow.open();

    expect(await results).toEqual(range(2).map(() => ({ status: 'rejected', reason: DOWN })));
  });
});

describe('the origin limits', () => {
  it('fail all callers of a load that hangs, and do not store its late result', async () => {
    const { clock, load, find } = await shop({ ttl: '1m', origin: { timeout: '5s' } });
    const hung = new Gate();
    load.mockImplementationOnce(() => hung.pass().then(() => 'late'));
    const results = Promise.allSettled([find(2), find(2)]);

    await clock.advance(4999);
    expect(await isPending(results)).toBe(true);
    await clock.advance(1);
    await hung.open();

    const failed = { status: 'rejected', reason: expect.any(LoadTimeoutError) };
    expect(await results).toEqual([failed, failed]);
    expect(await find(2)).toBe('new');
  });

  it.each([false, true])('bound running and waiting loads (store down: %s)', async (down) => {
    const origin = { concurrency: 2, queue: 3, wait: '500ms' };
    const { clock, instance, load, find } = await shop({ origin });
    instance.link.down = down;
    const slow = new Gate();
    load.mockImplementation(() => slow.pass().then(() => 'new'));
    const results = Promise.all(range(6, 10).map((id) => find(id).catch(({ limit }) => limit)));
    await settled();
    expect(await find(1)).toBe('old');

    await clock.advance(500);
    await slow.open();

    expect(await results).toEqual(['new', 'new', 'wait', 'wait', 'wait', 'queue']);
  });

  it('space the loads of the whole fleet by `rate`, and refuse those that would wait too long', async () => {
    const { clock, load, find, another } = await shop({ origin: { rate: 10, wait: '1s' } });
    const finders = [find, await another(), await another()];
    await clock.advance(1000);
    const starts: number[] = [];
    const from = clock.now();
    load.mockImplementation(async () => (starts.push(clock.now() - from), 'new'));

    const reads = range(15, 10).map((id) => finders[id % 3]!(id).catch(({ limit }) => limit));
    const results = await clock.run(Promise.all(reads));

    expect(starts).toEqual(range(11).map((i) => 100 * i));
    expect(results.filter((result) => result === 'rate')).toHaveLength(4);
  });

  it('do without `rate` while the store is down', async () => {
    const { instance, find } = await shop({ origin: { rate: 1, wait: 0 } });
    instance.link.down = true;
    expect(await Promise.all([find(2), find(3)])).toEqual(['new', 'new']);
  });
});

describe('jitter', () => {
  it('spreads the expiry of entries stored together, and only shortens', async () => {
    const fleet = new Fleet();
    const { cache } = await fleet.start();
    await cache.warm('product', () => range(1000).entries(), { ttl: '100s' });
    const freshAfter = async (ms: number) => {
      await fleet.clock.advance(ms);
      const found = await Promise.all(range(1000).map((id) => cache.get('product', id)));
      return found.filter(Boolean).length;
    };

    expect(await freshAfter(89_999)).toBe(1000);
    expect(Math.abs((await freshAfter(5001)) - 500)).toBeLessThan(150);
    expect(await freshAfter(5000)).toBe(0);
  });
});
