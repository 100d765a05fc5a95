import { expect, it, vi } from 'vitest';
import { Gate, type Instance } from '../support/engine/index.js';
import { onStores, range } from '../support/stores.js';

function table(name: string, ids: number[], bloom: object = {}) {
  const rows = new Set(ids);
  const source = vi.fn((): unknown => [...rows]);
  let loads = 0;
  const load = (id: number) => (loads++, rows.has(id) ? { id } : null);
  return {
    rows,
    source,
    loads: () => loads,
    finder: (on: Instance) =>
      on.cached(name, load, { bloom: { capacity: 10_000, errorRate: 0.001, source, ...bloom } }),
    creator: (on: Instance) =>
      on.writer('Invalidate', { name, key: (id: number) => id }, (id: number) => rows.add(id)),
  };
}

let absentId = 1e9;

/** Waits until the filter turns away keys of every shard. */
async function built(instance: Instance, name: string, find: (id: number) => Promise<unknown>) {
  const rejectedOf200 = async () => {
    const before = instance.counters(name).rejected;
    await Promise.all(range(200, (absentId += 200)).map((id) => find(id)));
    return instance.counters(name).rejected - before;
  };
  await expect.poll(rejectedOf200).toBe(200);
}

onStores(['embedded', 'redis', 'cluster'], (site) => {
  it('lets at most 20 of 10,000 absent keys through when full, and every real one', async () => {
    const instance = await site.start();
    const products = table('full', range(10_000));
    const find = products.finder(instance);
    await built(instance, 'full', find);

    const [loads, fills] = [products.loads(), instance.link.count('entries.fill')];
    const absent = await Promise.all(range(10_000, 1e6).map((id) => find(id)));
    const passed = products.loads() - loads;

    expect(absent.filter((row) => row !== null)).toEqual([]);
    expect(passed).toBeLessThanOrEqual(20);
    expect(instance.link.count('entries.fill') - fills).toBe(passed);
    const sample = range(1000).map((i) => 10 * i);
    expect(await Promise.all(sample.map((id) => find(id)))).toEqual(sample.map((id) => ({ id })));
  });

  it('can be sized for 10 million keys', async () => {
    const instance = await site.start();
    const products = table('large', range(100), { capacity: 10_000_000 });
    const find = products.finder(instance);
    await built(instance, 'large', find);

    await products.creator(instance)(500);

    const ids = [...products.rows];
    expect(await Promise.all(ids.map((id) => find(id)))).toEqual(ids.map((id) => ({ id })));
  });

  it('is built by one instance, which misses no key created during the scan', async () => {
    const [a, b, writer] = [await site.start(), await site.start(), await site.start()];
    const products = table('scan', range(10));
    const scanned = new Gate();
    products.source.mockImplementation(async function* () {
      yield* [...products.rows];
      await scanned.pass();
    });
    const [findOnA, findOnB] = [products.finder(a), products.finder(b)];
    await scanned.reached;

    await products.creator(writer)(50);
    await scanned.open();
    await built(b, 'scan', findOnB);

    expect([await findOnA(50), await findOnB(50)]).toEqual([{ id: 50 }, { id: 50 }]);
    expect(products.source).toHaveBeenCalledOnce();
  });

  it('knows a key whose write began before the build and commits after it', async () => {
    const [reader, writer] = [await site.start(), await site.start()];
    const products = table('slow', range(10));
    const commit = new Gate();
    const creating = writer.cache.write({ name: 'slow', key: 50 }, async () => {
      await commit.pass();
      products.rows.add(50);
    });
    await commit.reached;
    const find = products.finder(reader);
    await built(reader, 'slow', find);

    // The writer is cut off as it commits, so only the journal can have told of the key.
    writer.link.down = true;
    await commit.open();
    await creating;

    expect(await find(50)).toEqual({ id: 50 });
    writer.link.down = false;
  });

  it('learns keys from results, puts and warming, in an app that has no reader', async () => {
    const [reader, { cache }] = [await site.start(), await site.start()];
    const products = table('ways', range(10));
    const find = products.finder(reader);
    await built(reader, 'ways', find);
    expect(await Promise.all([50, 51, 52].map((id) => find(id)))).toEqual([null, null, null]);

    await cache.write({ name: 'ways', resultKey: (id) => id }, () => (products.rows.add(50), 50));
    await cache.set('ways', 51, { id: 51 }, { version: 1 });
    await cache.warm('ways', () => [[52, { id: 52 }]]);

    for (const id of [50, 51, 52]) expect(await find(id)).toEqual({ id });
  });

  it('rejects no row under concurrent creates, rebuilds and FLUSHALL', async () => {
    const [a, b] = [await site.start(), await site.start()];
    const products = table('storm', range(500), { rebuild: '300ms' });
    const finders = [products.finder(a), products.finder(b)] as const;
    await built(a, 'storm', finders[0]);
    const lost: number[] = [];
    let nextId = 500;
    let running = true;
    const creators = [a, b, a, b].map(async (instance) => {
      const create = products.creator(instance);
      while (running) {
        const id = nextId++;
        await create(id);
        for (const find of finders) if ((await find(id)) === null) lost.push(id);
        await new Promise((resolve) => setTimeout(resolve, 5));
      }
    });
    const rebuilt = async () => {
      const builds = products.source.mock.calls.length;
      await expect.poll(() => products.source.mock.calls.length).toBeGreaterThan(builds);
      await built(a, 'storm', finders[0]);
    };

    await rebuilt();
    await site.flush();
    await rebuilt();
    running = false;
    await Promise.all(creators);

    expect(lost).toEqual([]);
    expect(nextId).toBeGreaterThan(504);
    const find = products.finder(await site.start());
    const rows = await Promise.all([...products.rows].map((id) => find(id)));
    expect(rows).not.toContain(null);
  });
});
