import { Injectable } from '@nestjs/common';
import { Cached } from 'nestjs-breakwater';
import { expect, it } from 'vitest';
import type { Runtime } from '../../lib/nest/runtime.js';
import { CACHE_RUNTIME } from '../../lib/nest/tokens.js';
import { MAX_REPORTED_CACHES } from '../../lib/observe/reporter.js';
import { gate } from '../nest/app.js';
import { instance, sharedRedis } from './setup.js';

const redis = sharedRedis();

it('adds up the instances that run, and forgets one that closes', async () => {
  const options = redis.options();
  const [a, b] = [await instance(options), await instance(options)];
  await instance(redis.options());
  for (const { cache } of [a, b]) {
    for (let i = 0; i < 100; i++) await cache.getOrLoad('product', 7, () => 'lamp');
  }
  await expect
    .poll(() => a.cache.fleetStats())
    .toMatchObject({
      instances: [{ silent: false, pid: process.pid }, { silent: false }],
      total: { reads: 200, hits: 199, loadTime: { count: 1 } },
      caches: { product: { loads: 1, hotKeys: [{ key: '7', reads: 200 }] } },
    });
  const charted = async () =>
    (await a.cache.fleetStats()).activity.reduce((sum, { reads }) => sum + 2 * reads, 0);
  await expect.poll(charted).toBe(200);

  await b.app.close();
  const { instances } = await a.cache.fleetStats();
  expect(instances.map((each) => each.instance)).toEqual([a.cache.stats().instance]);
});

it('counts a queue once, however many instances work on it', async () => {
  const origin = gate();
  @Injectable()
  class Products {
    @Cached({ name: 'product' })
    async find(id: number) {
      return origin.opened.then(() => id);
    }
  }
  const options = { ...redis.options(), queue: { concurrency: 1 } };
  const { cache } = await instance(options, { providers: [Products] });
  await instance(options, { providers: [Products] });
  await cache.invalidate({ name: 'product', keys: [1, 2, 3, 4, 5], reload: 'always' });
  await expect
    .poll(() => cache.fleetStats())
    .toMatchObject({ total: { queueDepth: 5, originRunning: 2 } });
  expect(cache.stats().caches.product!.queueDepth).toBe(5);
  origin.open();
});

it('skips reports of another format, and lets every report run out', async () => {
  const options = redis.options();
  const { app, cache } = await instance(options);
  const { telemetry } = app.get<Runtime>(CACHE_RUNTIME).engine.store;
  await telemetry.report('newer', '{"format":2,"report":{"at":1}}', 10_000);
  await telemetry.report('junk', '{', 10_000);
  await telemetry.report('dead', 'dead', 20);
  expect((await cache.fleetStats()).instances).toHaveLength(1);
  await expect.poll(() => telemetry.reports()).not.toContain('dead');

  const keys = await redis.server.admin.keys(`${options.prefix}:reports1:*`);
  expect(keys).toHaveLength(2);
  for (const key of keys) expect(await redis.server.admin.pttl(key)).toBeGreaterThan(0);
});

it('lists only the busiest caches by name, and counts all in the total', async () => {
  const { cache } = await instance();
  for (let i = 0; i <= MAX_REPORTED_CACHES; i++) await cache.getOrLoad(`c${i}`, 1, () => 1);
  await cache.getOrLoad(`c${MAX_REPORTED_CACHES}`, 1, () => 1);
  const { caches, total } = await cache.fleetStats();
  expect(Object.keys(caches)).toHaveLength(MAX_REPORTED_CACHES);
  expect(caches[`c${MAX_REPORTED_CACHES}`]!.reads).toBe(2);
  expect(total.reads).toBe(MAX_REPORTED_CACHES + 2);
});
