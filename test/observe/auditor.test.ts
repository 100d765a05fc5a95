import { Injectable, Scope } from '@nestjs/common';
import { Cached, CachedMany, type CacheEvent } from 'nestjs-breakwater';
import { expect, it, onTestFinished, vi } from 'vitest';
import type { Runtime } from '../../lib/nest/runtime.js';
import { CACHE_RUNTIME } from '../../lib/nest/tokens.js';
import { MAX_AUDITS } from '../../lib/observe/auditor.js';
import { encodeReport, type Report } from '../../lib/observe/report.js';
import { gate } from '../nest/app.js';
import { instance } from './setup.js';

async function audited(caching = {}) {
  const origin = { name: 'lamp' as string | null, calls: 0, before: async () => {} };
  const row = async (id: number) => {
    origin.calls++;
    await origin.before();
    return origin.name === null ? null : { id, name: origin.name };
  };

  @Injectable()
  class Products {
    @Cached({ name: 'product', tags: ['catalogue'] })
    find(id: number) {
      return row(id);
    }

    @CachedMany({ name: 'products', keyOf: (item) => item!.id })
    findMany(ids: number[]) {
      return Promise.all(ids.map(row));
    }
  }

  @Injectable({ scope: Scope.REQUEST })
  class PerRequest {
    @Cached({ name: 'per-request', public: true })
    find(id: number) {
      return row(id);
    }
  }

  const options = { audit: 1, leases: { membership: 100 }, ...caching };
  const { app, cache, logs } = await instance(options, { providers: [Products, PerRequest] });
  const audits: CacheEvent[] = [];
  cache.events.subscribe((event) => event.type === 'audit' && audits.push(event));
  const idle = () => app.get<Runtime>(CACHE_RUNTIME).engine.background.idle();
  const products = app.get(Products);
  await products.find(1);
  return { origin, products, PerRequest, app, cache, logs, audits, idle };
}

it.each([
  ['memory', {}, 'bell'],
  ['the store', { local: false }, 'bell'],
  ['a deleted row', {}, null],
])('reports a write that nobody invalidated for: %s', async (_, caching, name) => {
  const { origin, products, cache, logs, audits, idle } = await audited(caching);
  await products.find(1);
  await idle();
  origin.name = name;
  expect(await products.find(1)).toEqual({ id: 1, name: 'lamp' });
  await idle();
  expect(audits).toMatchObject([{ stale: false }, { cache: 'product', key: '1', stale: true }]);
  expect(cache.stats().caches.product).toMatchObject({ audits: 2, failedAudits: 1 });
  expect(logs.join()).toMatch(/"product" served a value that the origin no longer has/);
});

it('audits each key of a batch', async () => {
  const { origin, products, audits, idle } = await audited();
  await products.findMany([1, 2]);
  origin.name = 'bell';
  await products.findMany([2]);
  await idle();
  expect(audits).toEqual([{ type: 'audit', cache: 'products', key: '2', stale: true }]);
});

it.each([1, 2])('discounts a write that is invalidated during its load %i', async (load) => {
  const { origin, products, cache, audits, idle } = await audited();
  origin.name = 'bell';
  origin.before = async () => {
    if (origin.calls === 1 + load) await cache.invalidate({ tags: ['catalogue'] });
  };
  await products.find(1);
  await idle();
  expect([origin.calls, audits]).toEqual([1 + load, []]);
});

it('waits for change capture that is behind on another instance', async () => {
  const { origin, products, app } = await audited();
  const { store, clock } = app.get<Runtime>(CACHE_RUNTIME).engine;
  const report = { at: store.now(), state: { cdcLagMs: 3_600_000 } } as Report;
  await store.telemetry.report('reader', encodeReport(report), 60_000);
  const timers = vi.spyOn(clock, 'background');
  onTestFinished(() => timers.mockRestore());
  origin.name = 'bell';
  await products.find(1);
  await expect.poll(() => timers.mock.calls.map(([ms]) => ms)).toContain(3_600_100);
});

it('discounts a method that never gives the same result twice', async () => {
  const { origin, products, audits, idle } = await audited();
  origin.before = async () => void (origin.name = `at ${origin.calls}`);
  await products.find(1);
  await idle();
  expect([origin.calls, audits]).toEqual([3, []]);
});

it('bounds its loads, and does not fail or delay a hit', async () => {
  const { origin, products, idle } = await audited();
  const ids = Array.from({ length: 20 }, (_, i) => i + 2);
  for (const id of ids) await products.find(id);
  const stuck = gate();
  origin.calls = 0;
  origin.before = () => stuck.opened.then(() => Promise.reject(new Error('down')));
  for (const id of [...ids, ...ids]) expect(await products.find(id)).toMatchObject({ id });
  stuck.open();
  await idle();
  expect(origin.calls).toBe(MAX_AUDITS);
});

it('never calls a method that belongs to a request', async () => {
  const { origin, app, PerRequest, idle } = await audited();
  const provider = await app.resolve(PerRequest);
  for (let i = 0; i < 3; i++) await provider.find(1);
  await idle();
  expect(origin.calls).toBe(2);
});

it('is off by default', async () => {
  const { origin, products, idle } = await audited({ audit: undefined });
  await products.find(1);
  await idle();
  expect(origin.calls).toBe(1);
});
