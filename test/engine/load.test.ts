import { describe, expect, it } from 'vitest';
import { sleep } from '../../lib/clock.js';
import { Checker } from '../faults/checker.js';
import { Dice } from '../faults/simulation/dice.js';
import { Fleet, Gate, isPending, settled } from '../support/engine/index.js';
import { LEASE_MS, shop, Table } from './shop.js';

describe('4 instances with 20 keys, 10% writes and random delays', () => {
  it.each([
    { tags: false, nested: false, local: true },
    { tags: true, nested: false, local: true },
    { tags: true, nested: true, local: true },
    { tags: true, nested: true, local: false },
  ])('have no stale read, and mostly hits, with %o', async ({ tags, nested, local }) => {
    const fleet = new Fleet({ local });
    const { clock } = fleet;
    const [table, checker, dice] = [new Table(), new Checker(), new Dice(1)];
    const pause = () => sleep(clock, dice.between(0.01, 3));
    const slowly = <T>(query: () => Promise<T>) => pause().then(query).finally(pause);
    const options = tags ? { tags: (id: number) => [`row-${id}`] } : {};

    async function runInstance() {
      const app = await fleet.start();
      const row = app.cached('row', (id: number) => slowly(() => table.find(id)), options);
      const find = nested ? app.cached('page', (id: number) => row(id), options) : row;
      for (let i = 0; i < 1000; i++) {
        await pause();
        const key = Math.floor(dice.between(0, 20));
        if (dice.chance(0.1)) {
          const target = tags ? { tags: [`row-${key}`] } : { name: 'row', key };
          const version = await app.cache.write(target, () => slowly(() => table.update(key)));
          checker.write({ key, version, returnedAt: clock.now() });
        } else {
          checker.read({ key, startedAt: clock.now(), version: await find(key) });
        }
      }
      const { memoryHits, storeHits } = app.counters(nested ? 'page' : 'row');
      return memoryHits + storeHits;
    }

    const hits = await clock.run(Promise.all(Array.from({ length: 4 }, runInstance)));
    const { stale, reads, writes } = checker.judge();
    expect(stale).toBe(0);
    expect(writes).toBeGreaterThan(300);
    expect(hits.reduce((sum, each) => sum + each) / reads).toBeGreaterThan(0.8);
  });
});

describe('with the store down', () => {
  it('2,000 distinct keys are answered, within the origin limit', async () => {
    const { a } = await shop({ origin: { concurrency: 25 } });
    a.link.down = true;
    const database = new Gate();
    let [running, peak] = [0, 0];
    const find = a.cached('price', async (id: number) => {
      peak = Math.max(peak, ++running);
      await database.pass();
      running--;
      return id;
    });
    const ids = Array.from({ length: 2000 }, (_, id) => id);
    const reads = Promise.all(ids.map((id) => find(id)));
    await settled();
    await database.open();
    expect([await reads, peak]).toEqual([ids, 25]);
  });

  it('caching resumes by itself when it is back', async () => {
    const { a, table, clock } = await shop();
    a.link.down = true;
    await clock.advance(2 * LEASE_MS);
    await a.find(1);
    a.link.down = false;
    await clock.advance(LEASE_MS);
    await a.find(1);
    await a.find(1);
    expect([table.loads, a.counters('row').memoryHits]).toEqual([2, 1]);
  });
});

describe.each([false, true])('an origin limit of 1 (store down: %s)', (down) => {
  async function limited() {
    const { a } = await shop({ origin: { concurrency: 1 } });
    a.link.down = down;
    return a;
  }

  it('does not deadlock methods that call each other', async () => {
    const app = await limited();
    const even = app.cached('even', async (n: number): Promise<boolean> => n === 0 || odd(n - 1));
    const odd = app.cached('odd', async (n: number): Promise<boolean> => n !== 0 && even(n - 1));
    const reads = Promise.all([even(6), odd(6), even(5), odd(5)]);
    expect(await isPending(reads)).toBe(false);
    expect(await reads).toEqual([true, false, false, true]);
  });

  it('does not deadlock a method that asks for the entry that it is loading', async () => {
    const app = await limited();
    let depth = 0;
    const find = app.cached('price', async (id: number): Promise<number> =>
      depth++ ? id : find(id),
    );
    expect(await isPending(find(1))).toBe(false);
    expect(depth).toBe(2);
  });
});

describe('a batch with an origin limit of 1', () => {
  /** Key 2 waits for another instance's load, which fails while key 1 is being loaded. */
  async function withStraggler(onFirstLoad: (many: (ids: number[]) => unknown) => unknown) {
    const { a, b, clock } = await shop({ origin: { concurrency: 1 } });
    const elsewhere = new Gate();
    const failing = () => elsewhere.pass().then(() => Promise.reject(new Error('No')));
    a.cached('item', (_id: number) => failing())(2).catch(() => undefined);
    await elsewhere.reached;
    const calls: number[][] = [];
    const load = async (ids: number[]): Promise<number[]> => {
      if (calls.push(ids) === 1) await onFirstLoad(many);
      return ids;
    };
    const many = b.cached('item', load, { keyOf: (id: number) => id }, 'CachedMany');
    const read = many([1, 2]);
    await settled();
    await elsewhere.open();
    await clock.advance(10);
    return { calls, read };
  }

  it('loads a key that comes back late after the others, not beside them', async () => {
    const database = new Gate();
    const { calls, read } = await withStraggler(() => database.pass());
    expect(calls).toEqual([[1]]);
    await database.open();
    expect([await read, calls]).toEqual([
      [1, 2],
      [[1], [2]],
    ]);
  });

  it('does not hold that key back for a load that is waiting for it', async () => {
    const { read } = await withStraggler((many) => many([2]));
    expect(await isPending(read)).toBe(false);
  });
});
