import { ConflictException } from '@nestjs/common';
import { expect, it } from 'vitest';
import { Gate } from '../support/engine/index.js';
import { onBothStores, type Pair, table } from './stores.js';

const byResult = { name: 'row', resultKey: (row: { id: number }) => row.id };

/** Row 1 is cached as 'old', row 2 as absent, and so is an entry of another cache. */
async function setUp(pair: Pair, options = {}) {
  const [a, b] = await pair(options);
  const db = table<string>({ 1: 'old' });
  const find = b.cached('row', db.find, { tags: (id: number) => [`owner-${id}`] });
  await Promise.all([find(1), find(2), b.cache.getOrLoad('other', 1, () => 'other')]);
  const cached = async () => {
    const entries = [b.cache.get('row', 1), b.cache.get('row', 2), b.cache.get('other', 1)];
    return (await Promise.all(entries)).map(Boolean);
  };
  return { a, db, find, cached };
}

onBothStores((pair) => {
  it('drops the key that the result names, and no other', async () => {
    const { a, db, find, cached } = await setUp(pair);
    await a.writer('Invalidate', byResult, () => ((db.rows[2] = 'new'), { id: 2 }))();
    expect(await cached()).toEqual([true, false, true]);
    expect(await find(2)).toBe('new');
  });

  it('drops the tags that the result names', async () => {
    const { a, cached } = await setUp(pair);
    await a.cache.write({ resultTags: (owner: number) => [`owner-${owner}`] }, () => 1);
    expect(await cached()).toEqual([false, true, true]);
  });

  it.each([
    ['nothing after null', () => null, true],
    ['nothing after a 4xx error', () => Promise.reject(new ConflictException()), true],
    ['the whole cache after any other error', () => Promise.reject(new Error('Reset')), false],
    ['the whole cache after a result with no key', () => ({}), false],
  ])('drops %s', async (_, method, kept) => {
    const { a, cached } = await setUp(pair);
    await a
      .writer('Invalidate', byResult, method as () => unknown)()
      .catch(() => undefined);
    expect(await cached()).toEqual([kept, kept, true]);
  });

  it('drops every cache when a write with `resultTags` fails', async () => {
    const { a, cached } = await setUp(pair);
    const write = a.cache.write({ resultTags: () => [] }, () => Promise.reject(new Error('Reset')));
    await expect(write).rejects.toThrow('Reset');
    expect(await cached()).toEqual([false, false, false]);
  });

  it('has another instance drop the cache when the writer dies after its commit', async () => {
    const { a, db, find } = await setUp(pair, { leases: { fence: 300 } });
    void a.cache.write(byResult, () => {
      db.rows[1] = 'new';
      a.link.down = true;
      return new Gate().pass() as Promise<never>;
    });
    await expect.poll(() => find(1)).toBe('new');
  });

  it('refuses the write before it runs if its intent cannot be recorded', async () => {
    const { a, db } = await setUp(pair);
    a.link.down = true;
    const write = a.cache.write(byResult, () => ((db.rows[1] = 'new'), { id: 1 }));
    await expect(write).rejects.toThrow('unavailable');
    expect(db.rows[1]).toBe('old');
  });
});
