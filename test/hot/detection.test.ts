import { AsyncLocalStorage } from 'node:async_hooks';
import { describe, expect, it, vi } from 'vitest';
import { MemoryStore } from '../../lib/store/memory/memory-store.js';
import { Fleet, Gate, Instance } from '../support/engine/index.js';
import { problems, range } from '../support/stores.js';

/** A seeded stream of the ranks 1 to `keys`, each as likely as 1 / rank. */
function zipf(keys: number) {
  let sum = 0;
  const sums = Float64Array.from({ length: keys }, (_, i) => (sum += 1 / (i + 1)));
  let seed = 1;
  return () => {
    seed = (seed * 48_271) % 2_147_483_647;
    const target = (seed / 2_147_483_647) * sum;
    let [low, high] = [0, keys - 1];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (sums[middle]! < target) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  };
}

/** An instance whose time stands still, and that keeps no record of its commands or timers. */
function start(local: object | false) {
  const never = () => ({ cancel() {} });
  const clock = { now: () => 0, after: never, background: never };
  const tap = { command: ({ run }: any) => run(), message: ({ deliver }: any) => deliver() };
  return new Instance(new MemoryStore(clock), clock, tap, { local }).start();
}

function hottest({ runtime: { engine } }: Pick<Instance, 'runtime'>, name: string) {
  engine.local?.countHits();
  return engine.popularity.hottest(engine.cache(name)).map(({ key }) => Number(key));
}

describe('hot-key detection', () => {
  it.each([{}, false as const])('finds the top 10 of a million keys (local: %o)', async (local) => {
    const instance = await start(local);
    const find = instance.cached('product', (id: number) => id);
    const next = zipf(1_000_000);

    for (let i = 0; i < 60_000; i++) await find(next());

    expect(new Set(hottest(instance, 'product').slice(0, 10))).toEqual(new Set(range(10, 1)));
  });

  it('ranks each cache alone, and forgets a key that has cooled', async () => {
    const fleet = new Fleet();
    const instance = await fleet.start();
    const [product, user] = ['product', 'user'].map((name) => instance.cached(name, Number));
    for (let left = 200; left > 0; left--) await Promise.all([product!(1), user!(2)]);
    expect([hottest(instance, 'product'), hottest(instance, 'user')]).toEqual([[1], [2]]);

    await fleet.clock.advance(180_000);

    expect(hottest(instance, 'product')).toEqual([]);
  });
});

describe('refreshing ahead', () => {
  /** How often callers waited for a load of a key that is read all through five lifetimes. */
  async function misses(options: object, readEveryMs: number, background = true) {
    const fleet = new Fleet();
    const instance = await fleet.start();
    const method = vi.fn((id: number) => id);
    const all = { ttl: '10s', jitter: 0, ...options };
    const reader = instance.runtime.reader('Cached', 'product', all, { method, background });
    for (let time = 0; time < 50_000; time += readEveryMs) {
      await reader.call(undefined, [1], method);
      await fleet.clock.advance(readEveryMs);
    }
    expect(method.mock.calls.length).toBeLessThanOrEqual(7);
    return instance.counters('product').misses;
  }

  it.each([{}, { local: false }, { vary: () => 'a' }])(
    'spares the callers of a hot key every expiry, in the background (%o)',
    async (options) => expect(await misses({ ...options, refreshAhead: 'background' }, 50)).toBe(1),
  );

  it('leaves alone a cold key, and a method that opts out', async () => {
    expect(await misses({ refreshAhead: 'background' }, 2000)).toBe(5);
    expect(await misses({}, 2000)).toBe(5);
    expect(await misses({ refreshAhead: false }, 50)).toBe(5);
  });

  it('refuses the background for a method that cannot run there', async () => {
    await expect(misses({ refreshAhead: 'background' }, 50, false)).rejects.toThrow(
      "`refreshAhead: 'background'` calls the method after its caller has gone",
    );
  });

  const tenant = new AsyncLocalStorage<string>();

  /** A hot entry in the last fifth of its life, whose next load waits at a gate. */
  async function aging(options: object, moduleOptions = {}, error?: Error) {
    const fleet = new Fleet(moduleOptions);
    const instance = await fleet.start();
    const method = vi.fn(async (_id: number) => 'old');
    const cached = instance.cached('orders', method, { ttl: '10s', jitter: 0, ...options });
    const find = () => tenant.run('a', () => cached(1));
    for (let left = 100; left > 0; left--) await find();
    await fleet.clock.advance(8500);
    const gate = new Gate();
    method.mockImplementation(async () => {
      await gate.pass();
      if (error) throw error;
      return `new for ${tenant.getStore()}`;
    });
    const first = find();
    await fleet.clock.advance(1);
    expect(method).toHaveBeenCalledTimes(2);
    return { instance, method, find, first, gate };
  }

  it.each([
    [{}, {}],
    [{ local: false }, {}],
    [{ vary: () => 'a' }, { refreshAhead: 'background' }],
  ])('has one caller reload in its own context while the rest hit (%o, %o)', async (own, all) => {
    const { method, find, first, gate } = await aging(own, all);

    expect(await Promise.all([find(), find()])).toEqual(['old', 'old']);
    await gate.open();

    expect([await first, await find()]).toEqual(['new for a', 'new for a']);
    expect(method).toHaveBeenCalledTimes(2);
  });

  it.each([{}, { local: false }])(
    'gives that caller the cached value if the reload fails (%o)',
    async (options) => {
      const { instance, first, gate } = await aging(options, {}, new Error('The database is down'));

      await gate.open();

      expect(await first).toBe('old');
      expect(problems(instance)).toEqual(['A refresh of "orders" failed']);
    },
  );
});

describe('admission to memory', () => {
  async function hitRatio(admission: string, scanLength: number) {
    const instance = await start({ maxEntries: 500, admission });
    const find = instance.cached('product', (id: number) => id);
    const next = zipf(1_000_000);
    let scanned = 0;
    for (let i = 1; i <= 30_000; i++) {
      await find(next());
      if (i % 1000 === 0) for (let left = scanLength; left > 0; left--) await find(--scanned);
    }
    expect(instance.runtime.engine.local?.size).toBe(500);
    return instance.counters('product').memoryHits / 30_000;
  }

  it('is no worse than LRU on a Zipf stream, and far better with scans mixed in', async () => {
    const [frequency, lru] = [await hitRatio('frequency', 0), await hitRatio('lru', 0)];
    const withScans = [await hitRatio('frequency', 600), await hitRatio('lru', 600)] as const;

    expect(frequency).toBeGreaterThanOrEqual(lru);
    expect(withScans[0]).toBeGreaterThan(1.3 * withScans[1]);
    expect(withScans[0]).toBeGreaterThan(0.95 * frequency);
  });

  it('lets a new hot set replace the old', async () => {
    const instance = await start({ maxEntries: 100 });
    const find = instance.cached('product', (id: number) => id);
    for (let left = 10; left > 0; left--) for (const id of range(100)) await find(id);
    for (let left = 20; left > 0; left--) for (const id of range(80, 1000)) await find(id);

    const before = instance.counters('product').memoryHits;
    for (const id of range(80, 1000)) await find(id);

    expect(instance.counters('product').memoryHits - before).toBe(80);
  });

  it.each(['frequency', 'lru'])('stays within `maxBytes` (%s)', async (admission) => {
    const instance = await start({ maxBytes: 200_000, admission });
    const find = instance.cached('page', (id: number) => 'x'.repeat((id * 7919) % 50_000));
    const next = zipf(1000);
    for (let left = 2000; left > 0; left--) {
      await find(next());
      expect(instance.runtime.engine.local?.bytes).toBeLessThanOrEqual(200_000);
    }
    expect(instance.counters('page').memoryHits).toBeGreaterThan(0);
  });
});
