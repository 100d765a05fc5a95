import { NotFoundException } from '@nestjs/common';
import { describe, expect, it, vi } from 'vitest';
import { Fleet, Gate, settled } from '../support/engine/index.js';
import { problems, range } from '../support/stores.js';

async function shop({ bloom = {}, ...options }: { bloom?: object; absent?: () => unknown } = {}) {
  const fleet = new Fleet();
  const instance = await fleet.start();
  const rows = new Set(range(100));
  const source = vi.fn((): unknown => [...rows]);
  const load = vi.fn((id: number) => (rows.has(id) ? { id } : null));
  const find = instance.cached('product', load, {
    ...options,
    bloom: { capacity: 1000, source, ...bloom },
  });
  // Past the membership lease that the first write to a new store waits out.
  await fleet.clock.advance(2000);
  return { fleet, clock: fleet.clock, instance, rows, source, load, find };
}

describe('acceptKey', () => {
  it('turns a key away with no I/O and no entry', async () => {
    const instance = await new Fleet().start();
    const load = vi.fn((id: number) => ({ id }));
    const find = instance.cached('product', load, { acceptKey: (id: number) => id > 0 });
    await settled();
    const commands = instance.link.sent.length;

    expect(await find(-1)).toBeNull();

    expect(instance.link.sent).toHaveLength(commands);
    expect(instance.runtime.engine.local?.size).toBe(0);
    expect(instance.counters('product').rejected).toBe(1);
    expect(await find(1)).toEqual({ id: 1 });
    expect(load).toHaveBeenCalledOnce();
  });
});

describe('a Bloom filter', () => {
  it('answers with `absent`, which may throw', async () => {
    const absent = () => Promise.reject(new NotFoundException());
    const { find, load } = await shop({ absent });

    await expect(find(500)).rejects.toBeInstanceOf(NotFoundException);
    expect(load).not.toHaveBeenCalled();
  });

  it('takes a key as text for the number', async () => {
    const { find, load } = await shop();
    await find('7' as never);
    expect(load).toHaveBeenCalledOnce();
  });

  it('rejects nothing until its first build is complete', async () => {
    const scan = new Gate();
    const source = () => scan.pass().then(() => []);
    const { find } = await shop({ bloom: { source } });

    expect(await find(7)).toEqual({ id: 7 });
    await scan.open();
    expect(await find(8)).toBeNull();
  });

  type Shop = Awaited<ReturnType<typeof shop>>;
  it.each<[string, (shop: Shop) => unknown]>([
    ['its eviction', ({ fleet }) => fleet.evict(/^filter:/)],
    ['`all: true`', ({ instance }) => instance.cache.invalidate({ name: 'product', all: true })],
    ['`clear`', ({ instance }) => instance.cache.clear()],
  ])('rejects nothing after %s, and is built again', async (_, damage) => {
    const context = await shop();
    const { find, rows, clock, load } = context;
    rows.add(500).add(501);

    await damage(context);

    expect(await find(500)).toEqual({ id: 500 });
    await clock.advance(1000);
    expect([await find(501), await find(502)]).toEqual([{ id: 501 }, null]);
    expect(load).not.toHaveBeenCalledWith(502);
  });

  it('rejects nothing while the store is unreachable', async () => {
    const { find, rows, instance } = await shop();
    rows.add(500);
    instance.link.down = true;
    expect(await find(500)).toEqual({ id: 500 });
  });

  it('finds the row of a writer that died before it could name its key', async () => {
    const { fleet, clock, find, rows } = await shop();
    const writer = await fleet.start();
    void writer.cache.write({ name: 'product', resultKey: (id) => id }, () => {
      rows.add(500);
      writer.link.down = true;
      return new Promise<number>(() => {});
    });

    await clock.advance(12_000);

    expect(await find(500)).toEqual({ id: 500 });
  });

  it('is rebuilt once a period across the fleet, and forgets deleted keys', async () => {
    const { fleet, clock, find, rows, source, load } = await shop({ bloom: { rebuild: '10s' } });
    const bloom = { capacity: 1000, source, rebuild: '10s' };
    (await fleet.start()).cached('product', load, { bloom });
    rows.delete(7);

    await clock.advance(33_000);

    expect(source).toHaveBeenCalledTimes(4);
    expect(await find(7)).toBeNull();
    expect(load).not.toHaveBeenCalled();
  });

  it('installs nothing if the journal was lost during the scan', async () => {
    const scan = new Gate();
    const source = () => scan.pass().then(() => []);
    const { fleet, instance, find, rows } = await shop({ bloom: { source } });
    await instance.cache.write({ name: 'product', key: 500 }, () => rows.add(500));

    fleet.evict(/^journal:/);
    await scan.open();

    expect(await find(500)).toEqual({ id: 500 });
    expect(problems(instance)).toEqual(['The Bloom filter of "product" could not be built']);
  });

  it.each<[string, () => unknown, RegExp]>([
    ['gives text', () => '123', /another iterable/],
    ['gives nothing', () => undefined, /another iterable/],
    ['gives undefined keys', () => [undefined], /undefined as a key/],
    [
      'fails half-way',
      function* () {
        yield 1;
        throw new Error('Connection lost');
      },
      /Connection lost/,
    ],
  ])('reports a source that %s, and rejects nothing', async (_, source, message) => {
    const { instance, find } = await shop({ bloom: { source } });

    expect(await find(7)).toEqual({ id: 7 });
    expect(instance.events).toContainEqual(
      expect.objectContaining({
        source: 'bloom',
        error: expect.objectContaining({ message: expect.stringMatching(message) }),
      }),
    );
  });

  it('reports a source that gives no key, and still learns of new rows', async () => {
    const { instance, find } = await shop({ bloom: { source: () => [] } });

    expect(problems(instance)).toEqual([expect.stringContaining('"product" gave no key')]);
    await instance.cache.invalidate({ name: 'product', key: 7 });
    expect([await find(7), await find(500)]).toEqual([{ id: 7 }, null]);
  });

  it('gives up on a source that hangs for 10 minutes, and tries again a minute later', async () => {
    async function* hanging() {
      yield 1;
      await new Promise(() => {});
    }
    const source = vi.fn((): unknown => [1]).mockImplementationOnce(hanging);
    const { instance, clock, find, load } = await shop({ bloom: { source } });

    await clock.advance(10 * 60_000 - 3000);
    expect(problems(instance)).toEqual([]);
    await clock.advance(3000);
    expect(problems(instance)).toEqual(['The Bloom filter of "product" could not be built']);

    await clock.advance(60_000);
    expect(await find(500)).toBeNull();
    expect(load).not.toHaveBeenCalled();
  });

  it('reports overfilling, and still knows every key', async () => {
    const { instance, find } = await shop({ bloom: { capacity: 500, source: () => range(1900) } });

    expect(problems(instance)[0]).toMatch(/is overfull: it lets .*% of absent keys through/);
    expect(await Promise.all(range(100).map((id) => find(id)))).not.toContain(null);
    expect(problems((await shop({ bloom: { capacity: 100 } })).instance)).toEqual([]);
  });

  it('refuses a size past its limit', async () => {
    await expect(shop({ bloom: { capacity: 1e9 } })).rejects.toThrow(/limit is 512/);
  });

  it('scans nothing for a method that bypasses the cache', async () => {
    const instance = await new Fleet().start();
    const source = vi.fn(() => []);
    instance.cached('product', () => 1, { mode: 'bypass', bloom: { capacity: 10, source } });
    await settled();
    expect(source).not.toHaveBeenCalled();
  });

  it('serves one provider of a class, but not two', async () => {
    const { runtime } = await new Fleet().start();
    const options = { bloom: { capacity: 10, source: () => [] } };
    const provide = (owner: string) =>
      runtime.reader('Cached', 'product', options, { method: () => 1, background: true, owner });

    provide('A');
    expect(() => provide('B')).toThrow(/provided twice/);
  });
});

describe('a Bloom filter of a scoped cache', () => {
  const scope = () => 'acme';
  const bloom = { capacity: 10, source: () => [1] };

  it('is refused unless its source is said to cover every scope', async () => {
    const instance = await new Fleet({ scope }).start();
    const define = (name: string, options: object) => () => instance.cached(name, () => 1, options);

    expect(define('scoped', { bloom })).toThrow('`bloom.allScopes: true`');
    expect(define('all', { bloom: { ...bloom, allScopes: true } })).not.toThrow();
    expect(define('shared', { bloom, scope: false })).not.toThrow();
  });

  it.each(['before', 'after'])('is refused on a batch %s its scoped reader', async (order) => {
    const instance = await new Fleet().start();
    const batch = () =>
      instance.cached('product', () => [], { bloom, keyOf: Number }, 'CachedMany');
    const single = () => instance.cached('product', () => 1, { scope });
    const [first, second] = order === 'before' ? [batch, single] : [single, batch];

    first();
    expect(second).toThrow('`bloom.allScopes: true`');
  });
});
