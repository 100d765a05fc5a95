import { describe, expect, it, vi } from 'vitest';
import { CacheUnavailableError } from '../../lib/errors.js';
import { Fleet } from '../support/engine/index.js';
import { range } from '../support/stores.js';

async function start(options: object = {}) {
  const fleet = new Fleet(options);
  const instance = await fleet.start();
  await fleet.clock.advance(2000);
  return { fleet, clock: fleet.clock, cache: instance.cache, link: instance.link };
}

describe('cache.warm', () => {
  it('stores for the `ttl` that it is given', async () => {
    const { clock, cache } = await start();
    await cache.warm('product', () => new Map([[1, 'a']]), { ttl: '10s' });
    await clock.advance(8900);
    expect(await cache.get('product', 1)).toEqual({ value: 'a' });
    await clock.advance(1100);
    expect(await cache.get('product', 1)).toBeUndefined();
  });

  it('copes with a source that reuses its row', async () => {
    const { cache } = await start();
    await cache.warm('product', function* () {
      const row = { id: 0 };
      while (++row.id <= 3) yield [row.id, row] as const;
    });
    expect(await cache.get('product', 1)).toEqual({ value: { id: 1 } });
  });

  it('holds few values at a time when they are large', async () => {
    const { cache } = await start();
    let [read, stored, furthestAhead] = [0, 0, 0];
    function* pages() {
      for (; read < 20; read++) {
        furthestAhead = Math.max(furthestAhead, read - stored);
        yield [read, 'x'.repeat(600_000)] as const;
      }
    }
    await cache.warm('page', pages, { onProgress: (progress) => (stored = progress.stored) });
    expect(stored).toBe(20);
    expect(furthestAhead).toBeLessThanOrEqual(4);
  });

  it('lets other work run on the embedded store', async () => {
    const { cache } = await start();
    const other = vi.fn();
    setImmediate(other);
    await cache.warm('product', () => range(3000).entries());
    expect(other).toHaveBeenCalled();
  });

  it('stops, and holds no lease, if it may have missed a write', async () => {
    const { fleet, clock, cache, link } = await start();
    const writer = await fleet.start();
    const warming = cache.warm('product', async () => {
      link.deafen();
      await writer.cache.invalidate({ name: 'product', key: 1 });
      await link.hear('lose');
      return [[1, 'old']] as const;
    });

    await expect(clock.run(warming)).rejects.toThrow('writes may have been missed');

    expect(await writer.cache.getOrLoad('product', 1, () => 'new')).toBe('new');
  });

  it('does not undo an eventual write whose message is late', async () => {
    const { fleet, clock, cache, link } = await start({ consistency: 'eventual' });
    const writer = await fleet.start();
    const warming = cache.warm('product', async () => {
      link.deafen();
      await writer.cache.invalidate({ name: 'product', key: 1 });
      return [1, 2].map((id) => [id, 'old'] as const);
    });

    await clock.advance(100);
    await link.hear();

    expect(await clock.run(warming)).toEqual({ stored: 1, skipped: 1 });
    expect(await writer.cache.getOrLoad('product', 1, () => 'new')).toBe('new');
  });

  it('does not store what a lagging replica gives while a write settles', async () => {
    const { clock, cache } = await start();
    await cache.invalidate({ name: 'product', key: 1 }, { settle: '5s' });

    const done = await cache.warm('product', async () => {
      await clock.advance(6000);
      return [[1, 'old']] as const;
    });

    expect(done).toEqual({ stored: 0, skipped: 1 });
  });

  it('reads the stamp of entries with the same tags once', async () => {
    const { cache, link } = await start();
    const before = link.count('guards.token');
    await cache.warm('product', () => range(200).entries(), { tags: ['catalogue'] });
    expect(link.count('guards.token') - before).toBe(3);
    expect(await cache.get('product', 199)).toEqual({ value: 199 });
  });

  it('works without an in-process tier', async () => {
    const { cache } = await start({ local: false });
    await cache.warm('product', () => [[1, 'a']]);
    expect(await cache.get('product', 1)).toEqual({ value: 'a' });
  });

  it('fails in an outage, and closes its source', async () => {
    const { cache, link } = await start();
    const closed = vi.fn();
    const warming = cache.warm('product', function* () {
      link.down = true;
      try {
        for (let id = 0; ; id++) yield [id, id] as const;
      } finally {
        closed();
      }
    });
    await expect(warming).rejects.toThrow(CacheUnavailableError);
    expect(closed).toHaveBeenCalled();
  });

  it.each<[object, unknown, RegExp]>([
    [{}, [[1, 'a']], /pass a function/],
    [{}, () => undefined, /iterable/],
    [{}, () => [{ id: 1 }], /must be a \[key, value\] pair/],
    [{}, () => [[undefined, 'a']], /must be a \[key, value\] pair/],
    [{}, () => Promise.reject(new Error('Database down')), /Database down/],
    [{ scope: () => undefined }, () => [[1, 'a']], /only within a scope/],
  ])('explains mistake %#', async (options, source, message) => {
    const { cache } = await start(options);
    await expect(cache.warm('product', source as never)).rejects.toThrow(message);
  });
});
