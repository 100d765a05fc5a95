import { CacheUnavailableError } from 'nestjs-breakwater';
import { expect, it } from 'vitest';
import { outage } from '../support/engine/index.js';
import { onBothStores, type Pair, problems, table } from './stores.js';

const ROW = { name: 'row', key: 1 };
const PROCEED = { whenUnavailable: 'proceed' } as const;

async function setUp(pair: Pair, options = {}) {
  const [a, b] = await pair({ leases: { fence: '1h' }, ...options });
  const db = table({ 1: 'old', 2: 'old' });
  const [here, there] = [a.cached('row', db.find), b.cached('row', db.find)];
  for (const id of [1, 2]) await here(id).then(() => there(id));
  const owed = () => a.runtime.engine.compensation.size;
  return { a, b, db, here, there, owed, update: () => (db.rows[1] = 'new') };
}

onBothStores((pair) => {
  it('refuses a write before it runs, unless every target says to proceed', async () => {
    const { a, db, update } = await setUp(pair);
    a.link.down = true;
    for (const target of [ROW, [{ ...ROW, ...PROCEED }, { tags: ['x'] }]]) {
      await expect(a.cache.write(target, update)).rejects.toThrow(CacheUnavailableError);
    }
    expect(db.rows[1]).toBe('old');
  });

  it('gives the result when `end` fails, and takes the fence down later', async () => {
    const { a, b, there, update } = await setUp(pair);
    a.link.next('guards.end', outage);
    expect(await a.cache.write(ROW, update)).toBe('new');
    expect(await there(1)).toBe('new');
    await expect.poll(() => there(1).then(() => b.cache.get('row', 1))).toEqual({ value: 'new' });
  });

  it('bypasses only the entries that it owes, merges their retries, and pays', async () => {
    const { a, db, here, there, owed, update } = await setUp(pair, PROCEED);
    const heal = a.link.every('guards.begin', outage);
    for (let n = 0; n < 20; n++) await a.cache.write(ROW, update);
    const { loads } = db;
    expect([await here(1), await here(2), db.loads - loads]).toEqual(['new', 'old', 1]);
    expect([await there(1), owed()]).toEqual(['old', 1]);
    heal();
    await expect.poll(owed).toBe(0);
    expect(await there(1)).toBe('new');
  });

  it('drops everything rather than forget one invalidation', async () => {
    const { a, b, here, there, owed, update } = await setUp(pair, PROCEED);
    const heal = a.link.every('guards.begin', outage);
    await a.cache.write(ROW, update);
    await a.cache.invalidate({ tags: Array.from({ length: 10_000 }, (_, n) => n) });
    expect([await here(1), owed()]).toEqual(['new', 1]);
    expect(problems(a)).toEqual([expect.stringContaining('the whole cache will be dropped')]);
    heal();
    await expect.poll(owed).toBe(0);
    expect([await there(1), await b.cache.get('row', 2)]).toEqual(['new', undefined]);
  });

  it('reports at shutdown what it could not pay', async () => {
    const { a, update } = await setUp(pair, PROCEED);
    a.link.every('guards.begin', outage);
    await a.cache.write(ROW, update);
    await a.runtime.engine.compensation.stop();
    expect(problems(a)).toEqual([expect.stringContaining('never reached Redis')]);
  });
});
