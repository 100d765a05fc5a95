import { NotFoundException } from '@nestjs/common';
import { describe, expect, it, vi } from 'vitest';
import { MAX_BATCH_KEYS } from '../../lib/batch/batch-reader.js';
import { Fleet, Gate, settled } from '../support/engine/index.js';
import { range } from '../support/stores.js';

const keyOf = (row: { id: unknown }) => row.id;

async function shop(options: object = {}, module: object = {}) {
  const fleet = new Fleet(module);
  const instance = await fleet.start();
  await fleet.clock.advance(2000);
  const load = vi.fn(async (ids: any, _locale?: string): Promise<any> => {
    return [...ids].map((id) => ({ id }));
  });
  const findMany = instance.cached('product', load, { keyOf, ...options }, 'CachedMany');
  return { fleet, clock: fleet.clock, instance, load, findMany };
}

describe('@CachedMany', () => {
  it.each([{}, { mode: 'bypass' }, { scope: () => undefined }])(
    'loads a repeated key once and answers it each time (%o)',
    async (module) => {
      const { findMany, load } = await shop({}, module);
      expect(await findMany([2, 1, 2])).toEqual([{ id: 2 }, { id: 1 }, { id: 2 }]);
      expect(load.mock.calls).toEqual([[[2, 1]]]);
    },
  );

  it('takes an empty list, a Set, and keys as text', async () => {
    const { findMany, load } = await shop();
    load.mockImplementation(async (ids) => [...ids].map((id) => ({ id: Number(id) })));

    expect(await findMany([])).toEqual([]);
    expect(await findMany(new Set(['1', '2']))).toEqual([{ id: 1 }, { id: 2 }]);

    expect(load.mock.calls).toEqual([[new Set(['1', '2'])]]);
  });

  it('keeps the other arguments as the variant, and drops all variants of a key', async () => {
    const { instance, findMany, load } = await shop();
    for (const locale of ['en', 'de', 'en']) await findMany([1, 2], locale);
    await instance.cache.invalidate({ name: 'product', key: 2 });
    await findMany([1, 2], 'de');

    expect(load.mock.calls).toEqual([
      [[1, 2], 'en'],
      [[1, 2], 'de'],
      [[2], 'de'],
    ]);
  });

  it('gives each caller copies of its own', async () => {
    const { findMany } = await shop();
    for (let left = 2; left > 0; left--) (await findMany([1]))[0].id = 'changed';
    expect(await findMany([1])).toEqual([{ id: 1 }]);
  });

  it('passes an error on, caches nothing, and frees its leases at once', async () => {
    const { findMany, load } = await shop();
    load.mockRejectedValueOnce(new NotFoundException());

    await expect(findMany([1, 2])).rejects.toThrow(NotFoundException);
    await settled();

    expect(await findMany([1, 2])).toHaveLength(2);
  });

  it("takes over the keys of another instance's failed load in one call", async () => {
    const { fleet, clock, findMany, load } = await shop();
    const slow = new Gate();
    const failing = () => slow.pass().then(() => Promise.reject(new Error('Down')));
    const other = (await fleet.start()).cached('product', failing, { keyOf }, 'CachedMany');
    const first = (other as (ids: number[]) => Promise<unknown>)(range(50)).catch(() => {});
    await slow.reached;
    const second = findMany(range(50));
    await settled();

    await slow.open();

    expect(await clock.run(second)).toHaveLength(50);
    expect(load.mock.calls).toEqual([[range(50)]]);
    await first;
  });

  it('makes one call in an outage, and takes one place in the origin limit', async () => {
    const { instance, findMany, load } = await shop({ origin: { concurrency: 1, queue: 0 } });
    await findMany(range(50));
    instance.link.down = true;
    await findMany(range(50, 50));
    expect(load.mock.calls).toEqual([[range(50)], [range(50, 50)]]);
  });

  it('does not hand rejected keys to the method', async () => {
    const bloom = { capacity: 100, source: () => [-1, 1, 2] };
    const { findMany, load } = await shop({ bloom, acceptKey: (id: number) => id > 0 });
    await settled();
    expect(await findMany([-1, 1, 500, 2])).toEqual([{ id: 1 }, { id: 2 }]);
    expect(load.mock.calls).toEqual([[[1, 2]]]);
  });

  it('revalidates stale keys in one call, and leaves a gap for a row that has gone', async () => {
    const { clock, instance, findMany, load } = await shop({
      ttl: 1000,
      staleWhileRevalidate: '1m',
    });
    const find = instance.cached('product', (_id: number) => null);
    await findMany(range(50));
    await clock.advance(2000);
    load.mockResolvedValue([{ id: 0 }]);

    expect(await findMany(range(50))).toHaveLength(50);
    await clock.advance(10);

    expect(load.mock.calls).toEqual([[range(50)], [range(50)]]);
    expect(await findMany(range(50))).toEqual([{ id: 0 }]);
    expect(await find(7)).toBeNull();
  });

  it('may call its single reader, and be called by it', async () => {
    const { instance, findMany, load } = await shop();
    const loadOne = vi.fn(async (id: number): Promise<unknown> => ({ id }));
    const find = instance.cached('product', loadOne);

    load.mockImplementationOnce((ids: number[]) => Promise.all(ids.map((id) => find(id))));
    expect(await findMany([1, 2])).toEqual([{ id: 1 }, { id: 2 }]);
    loadOne.mockImplementationOnce(async (id) => (await findMany([id]))[0]);
    expect(await find(3)).toEqual({ id: 3 });
  });

  it.each<[unknown, unknown, RegExp]>([
    ['1,2', [], /must be an array of keys/],
    [range(MAX_BATCH_KEYS + 1), [], /more than the limit of 10000/],
    [[1], { id: 1 }, /must return an array/],
    [[1], [{ key: 1 }], /`keyOf` is undefined/],
    [[1], [{ id: 1 }, { id: 1 }], /two items for the key 1/],
    [['ABC'], [{ id: 'abc' }], /the key abc, which was not asked for/],
  ])('explains mistake %#', async (keys, items, message) => {
    const { findMany, load } = await shop();
    load.mockResolvedValue(items);
    await expect(findMany(keys)).rejects.toThrow(message);
  });
});

describe('the readers of one name', () => {
  it("gives a batch its single reader's tags", async () => {
    const { instance, findMany, load } = await shop();
    instance.cached('product', (id: number) => ({ id }), { tags: (id: number) => [`row-${id}`] });
    await findMany([1, 2]);
    await instance.cache.invalidate({ tags: ['row-2'] });
    await findMany([1, 2]);
    expect(load).toHaveBeenLastCalledWith([2]);
  });

  it('gives `CacheService` the tags of a batch that has no single reader', async () => {
    const { instance, findMany } = await shop({ tags: ['catalogue'] });
    await instance.cache.getOrLoad('product', 1, () => ({ id: 1, old: true }));
    expect(await findMany([1])).toEqual([{ id: 1, old: true }]);

    await instance.cache.invalidate({ tags: ['catalogue'] });

    expect(await findMany([1])).toEqual([{ id: 1 }]);
  });

  async function providedTwice() {
    const fleet = new Fleet();
    const instance = await fleet.start();
    await fleet.clock.advance(2000);
    const provide = (owner: string) => {
      const open = (kind: 'Cached' | 'CachedMany', options: object, method: any) => {
        const traits = { method, background: true, owner };
        const reader = instance.runtime.reader(kind, 'product', options, traits);
        return (key: unknown) => reader.call(undefined, [key], method);
      };
      const one = (id: number) => ({ id, owner, by: 'one' });
      const many = (ids: number[]) => ids.map((id) => ({ id, owner, by: 'many' }));
      return { findMany: open('CachedMany', { keyOf }, many), find: open('Cached', {}, one) };
    };
    return { cache: instance.cache, a: provide('A'), b: provide('B') };
  }

  it("shares entries only with the same provider's single reader", async () => {
    const { a, b } = await providedTwice();
    await Promise.all([a.find(1), b.find(2)]);

    expect(await b.findMany([1, 2])).toEqual([
      { id: 1, owner: 'B', by: 'many' },
      { id: 2, owner: 'B', by: 'one' },
    ]);
    expect(await a.find(2)).toEqual({ id: 2, owner: 'A', by: 'one' });
  });

  it("lets a put drop both providers' entries, and fill neither", async () => {
    const { cache, a, b } = await providedTwice();
    await a.findMany([1]);

    await cache.set('product', 1, { id: 1, owner: 'unknown' }, { version: 1 });

    expect(await a.find(1)).toEqual({ id: 1, owner: 'A', by: 'one' });
    expect(await b.find(1)).toEqual({ id: 1, owner: 'B', by: 'one' });
  });
});
