import { describe, expect, it } from 'vitest';
import { Gate, type Instance } from '../support/engine/index.js';
import { onBothStores, problems, table } from './stores.js';

interface Row {
  version: number;
}

const version = (row: Row) => row.version;
const ORDERS = ['123', '132', '213', '231', '312', '321'].map((order) => [...order].map(Number));

const put = (instance: Instance, method: () => unknown, options = {}) =>
  instance.writer('CachePut', { name: 'row', version, ...options }, (_: number) => method())(1);

/** Starts a put, which gives `row` when `finish` is called. */
async function slowPut(instance: Instance, row: Row) {
  const gate = new Gate();
  const done = put(instance, () => gate.pass().then(() => row));
  await gate.reached;
  return { finish: () => gate.open().then(() => done) };
}

onBothStores((pair) => {
  describe('@CachePut', () => {
    it.each([
      ['a plain reader', {}],
      ['a reader with tags and a schema version', { tags: ['all'], schemaVersion: 2 }],
    ])('makes the next read a hit for %s, and drops other variants', async (_, reader) => {
      const [a, b] = await pair();
      const db = table({ 1: { version: 1 } });
      const read = (id: number, _locale?: string) => db.find(id);
      const find = b.cached('row', read, reader);
      a.cached('row', read, reader);
      await Promise.all([find(1), find(1, 'de')]);
      await put(a, () => (db.rows[1] = { version: 2 }));
      expect([await find(1), db.loads]).toEqual([{ version: 2 }, 2]);
      expect([await find(1, 'de'), db.loads]).toEqual([{ version: 2 }, 3]);
    });

    it('leaves the newest of overlapping puts, in whatever order they finish', async () => {
      const instances = await pair();
      for (const [round, order] of ORDERS.entries()) {
        const puts = await Promise.all(
          order.map((n) => slowPut(instances[n % 2]!, { version: round * 10 + n })),
        );
        for (const { finish } of puts) {
          expect(await instances[0].cache.get('row', 1)).toBeUndefined();
          await finish();
        }
        for (const { cache } of instances) {
          expect(await cache.get('row', 1)).toEqual({ value: { version: round * 10 + 3 } });
        }
      }
    });

    it('stores nothing when overlapping versions tie', async () => {
      const [a, b] = await pair();
      const slow = await slowPut(a, { version: 5 });
      await put(b, () => ({ version: 5 }));
      await slow.finish();
      expect(await a.cache.get('row', 1)).toBeUndefined();
    });

    it('stores nothing when an invalidation overlaps', async () => {
      const [a, b] = await pair();
      const slow = await slowPut(a, { version: 5 });
      await b.cache.invalidate({ name: 'row', key: 1 });
      await slow.finish();
      expect(await a.cache.get('row', 1)).toBeUndefined();
    });

    it('stores nothing that outlives an invalidation of its tag meanwhile', async () => {
      const [a, b] = await pair();
      const find = a.cached('row', (_: number) => 'loaded', { tags: ['all'] });
      const slow = await slowPut(a, { version: 5 });
      await b.cache.invalidate({ tags: ['all'] });
      await slow.finish();
      expect(await find(1)).toBe('loaded');
    });

    it("is not served without the reader's tags, which a writer elsewhere may not know", async () => {
      const [a, b] = await pair();
      const find = b.cached('row', (_: number) => 'loaded', { tags: ['all'] });
      await put(a, () => ({ version: 5 }));
      await a.cache.invalidate({ tags: ['all'] });
      expect(await find(1)).toBe('loaded');
    });

    it('only invalidates if the method throws, gives null, or has no usable version', async () => {
      const [a] = await pair();
      const methods = [() => Promise.reject(new Error('No')), () => null, () => ({})];
      for (const [n, method] of methods.entries()) {
        expect(await a.cache.set('row', 1, 'old', { version: n })).toBe(true);
        await put(a, method).catch(() => undefined);
        expect(await a.cache.get('row', 1)).toBeUndefined();
      }
      expect(problems(a)).toEqual([expect.stringContaining('its version is unusable')]);
    });

    it("still writes when the reader's callbacks need more than the key", async () => {
      const [a] = await pair();
      const db = table({ 1: { version: 1 } });
      const find = a.cached('row', (id: number, _: { locale: string }) => db.find(id), {
        vary: (_: number, { locale }: { locale: string }) => locale,
      });
      await find(1, { locale: 'de' });
      await put(a, () => (db.rows[1] = { version: 2 }));
      expect(await find(1, { locale: 'de' })).toEqual({ version: 2 });
    });
  });

  describe('cache.set', () => {
    it.each([
      ['numbers', 9, 10],
      ['fractions', 1.25, 1.5],
      ['Dates', new Date(999), new Date(1000)],
      ['bigints above 2^53', 2n ** 63n, 2n ** 63n + 1n],
      ['digits as text', '9007199254740992', '9007199254740993'],
    ])('never lets a late value replace a newer one: %s', async (_, older, newer) => {
      const [a, b] = await pair();
      expect(await a.cache.set('row', 1, 'old', { version: older })).toBe(true);
      expect(await b.cache.set('row', 1, 'new', { version: newer })).toBe(true);
      expect(await a.cache.set('row', 1, 'late', { version: older })).toBe(false);
      expect(await a.cache.get('row', 1)).toEqual({ value: 'new' });
    });

    it('drops the entry on an equal version', async () => {
      const [a] = await pair();
      await a.cache.set('row', 1, 'first', { version: 1 });
      expect(await a.cache.set('row', 1, 'second', { version: 1 })).toBe(false);
      expect(await a.cache.get('row', 1)).toBeUndefined();
    });

    it('refuses a missing version or key, and keeps the entry', async () => {
      const [{ cache }] = await pair();
      await cache.set('row', 1, 'kept', { version: 1 });
      await expect(cache.set('row', 1, 'x', {} as never)).rejects.toThrow('A version must be');
      await expect(cache.set('row', undefined, 'x', { version: 2 })).rejects.toThrow('undefined');
      expect(await cache.get('row', 1)).toEqual({ value: 'kept' });
    });
  });

  describe('`version` on a reader', () => {
    it('keeps out a late put, and the old row of a replica that lags', async () => {
      const [a, b] = await pair();
      const db = table({ 1: { version: 5 } });
      const find = b.cached('row', db.find, { version });
      await find(1);
      expect(await a.cache.set('row', 1, { version: 4 }, { version: 4 })).toBe(false);
      await a.cache.invalidate({ name: 'row', key: 1 });
      db.rows[1] = { version: 4 };
      await find(1);
      db.rows[1] = { version: 6 };
      expect(await find(1)).toEqual({ version: 6 });
    });

    it.each([
      [false, 3],
      [true, 2],
    ])('loads a re-created row, with forgetVersion: %s', async (forgetVersion, loads) => {
      const [a, b] = await pair();
      const db = table({ 1: { version: 5 } });
      const find = b.cached('row', db.find, { version });
      await find(1);
      await a.cache.write({ name: 'row', key: 1, forgetVersion }, () =>
        Reflect.deleteProperty(db.rows, 1),
      );
      await a.cache.write({ name: 'row', key: 1 }, () => (db.rows[1] = { version: 1 }));
      expect([await find(1), await find(1)]).toEqual([{ version: 1 }, { version: 1 }]);
      expect(db.loads).toBe(loads);
    });
  });
});
