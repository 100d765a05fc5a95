import fc from 'fast-check';
import type { CacheEvent } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { emptyHistogram, latencyOf, mergeHistograms, record } from '../../lib/observe/latency.js';
import { flush, gate } from '../nest/app.js';
import { instance } from './setup.js';

const LONG_LEASE = { leases: { membership: '1h' } } as const;

describe('cache.stats()', () => {
  it('counts each read once, by how it was answered', async () => {
    const { cache } = await instance(LONG_LEASE);
    const load = () => cache.getOrLoad('product', 1, () => 'lamp');
    await Promise.all([load(), load(), load()]);
    await load();
    await cache.getOrLoad('product', -1, () => 'none', { acceptKey: (id) => id > 0 });
    for (let i = 0; i < 2; i++) await cache.getOrLoad('price', 1, () => 5, { local: false });

    const { caches, total, breaker, member, memory } = cache.stats();
    expect(caches.product).toMatchObject({ misses: 1, merged: 2, memoryHits: 1, rejected: 1 });
    expect(caches.product).toMatchObject({ reads: 5, hitRatio: 0.2, loadTime: { count: 1 } });
    expect(caches.price).toMatchObject({ misses: 1, storeHits: 1, hitRatio: 0.5 });
    expect(total).toMatchObject({ reads: 7, hits: 2, loads: 2 });
    expect([breaker, member, memory.entries]).toEqual(['closed', true, 1]);
  });

  it('shows the loads that run and wait at the origin', async () => {
    const { cache } = await instance({ origin: { concurrency: 2 } });
    const origin = gate();
    const reads = [1, 2, 3, 4, 5].map((id) => cache.getOrLoad('slow', id, () => origin.opened));
    await expect
      .poll(() => cache.stats().total)
      .toMatchObject({ originRunning: 2, originQueued: 3 });
    origin.open();
    await Promise.all(reads);
    expect(cache.stats().total).toMatchObject({ originRunning: 0, originQueued: 0, loads: 5 });
  });

  it('counts writes, fenced reads and lock waits', async () => {
    const { cache } = await instance({ leases: { membership: 50 } });
    await cache.write({ name: 'product', key: 1 }, () => cache.getOrLoad('product', 1, () => 'x'));
    await cache.withLock('stock', () =>
      Promise.resolve().then(() => expect(cache.stats().locks.acquired).toBe(1)),
    );
    expect(cache.stats()).toMatchObject({
      writes: 1,
      total: { fenced: 1 },
      locks: { acquired: 1, failed: 0, waitTime: { count: 1 } },
    });
  });

  it('names keys that are hot only in memory, as they were typed', async () => {
    const { cache } = await instance(LONG_LEASE);
    for (let i = 0; i < 200; i++) await cache.getOrLoad('page', 'a b:ü€', () => 1);
    await cache.getOrLoad('page', 'cold', () => 1);
    expect(cache.stats().caches.page!.hotKeys).toEqual([{ key: 'a b:ü€', reads: 200 }]);
  });

  it('keeps a cache named __proto__ as data', async () => {
    const { cache } = await instance();
    await cache.getOrLoad('__proto__', 1, () => 1);
    expect(Object.keys(cache.stats().caches)).toEqual(['__proto__']);
  });
});

it('emits events until the app closes', async () => {
  const { app, cache } = await instance();
  const events: (CacheEvent | 'complete')[] = [];
  cache.events.subscribe({ next: (e) => events.push(e), complete: () => events.push('complete') });
  await cache.getOrLoad('product', 1, () => Promise.reject(new Error('down'))).catch(flush);
  await app.close();
  expect(events).toMatchObject([{ type: 'load', cache: 'product', failed: true }, 'complete']);
});

it('gives percentiles within 10%, also of merged histograms', () => {
  const durations = fc.array(fc.double({ min: 0.01, max: 1e6, noNaN: true }), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(durations, { minLength: 1 }), (lists) => {
      const histograms = lists.map((list) => {
        const histogram = emptyHistogram();
        for (const ms of list) record(histogram, ms);
        return histogram;
      });
      const sorted = lists.flat().sort((a, b) => a - b);
      const { p50Ms, p99Ms } = latencyOf(mergeHistograms(histograms));
      expect(Math.abs(p50Ms / sorted[Math.ceil(0.5 * sorted.length) - 1]! - 1)).toBeLessThan(0.1);
      expect(Math.abs(p99Ms / sorted[Math.ceil(0.99 * sorted.length) - 1]! - 1)).toBeLessThan(0.1);
    }),
    { seed: 1 },
  );
});
