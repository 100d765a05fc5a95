import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { type RedisServer, startRedis } from '../support/servers/index.js';
import { PATIENT, range, Shop } from './shop.js';

let redis: RedisServer;
beforeAll(async () => void (redis = await startRedis()));
beforeEach(() => redis.admin.flushall());
afterAll(() => redis.stop());

it('leaves sessions and a similar prefix alone in clear(), and never scans or flushes', async () => {
  const [shop, similar] = ['shop', 'shop2'].map(
    (prefix) => new Shop({ ...PATIENT, redis: redis.url, prefix, local: false }),
  ) as [Shop, Shop];
  const [app, neighbour] = await Promise.all([shop.join(), similar.join()]);
  await redis.admin.mset('sess:1', 'a', 'shop:sess:1', 'b');
  await redis.admin.config('RESETSTAT');
  await Promise.all([app.read(1), neighbour.read(1)]);

  await app.cache.clear();
  await Promise.all([app.read(1), neighbour.read(1)]);
  expect([shop.loads, similar.loads]).toEqual([2, 1]);
  expect(await redis.admin.mget('sess:1', 'shop:sess:1')).toEqual(['a', 'b']);
  expect(await redis.admin.info('commandstats')).not.toMatch(/cmdstat_(keys|scan|flush)/);
});

it('keeps nothing of short-lived keys under one tag, in Redis or in memory', async () => {
  const shop = new Shop({ ...PATIENT, redis: redis.url, local: { maxEntries: 100 } });
  const { cache, engine } = await shop.join();
  const sizes = async () => {
    const keys = (await redis.admin.keys('*')).filter((key) => !key.includes('{@'));
    const bytes = await Promise.all(keys.map((key) => redis.admin.call('MEMORY', 'USAGE', key)));
    return { keys: keys.length, largest: Math.max(0, ...bytes.map(Number)) };
  };

  for (const round of range(5)) {
    const search = (n: number) =>
      cache.getOrLoad('search', `${round} ${n}`, () => n, { ttl: 200, tags: ['searches'] });
    await Promise.all(range(1000).map(search));
    // What may remain is the token of the tag and that of the cache.
    await expect.poll(async () => (await sizes()).keys).toBeLessThanOrEqual(2);
    expect((await sizes()).largest).toBeLessThan(500);
    expect(engine.local!.size).toBeLessThanOrEqual(100);
  }
});

it('gives every key of an entry or a write an expiry', async () => {
  const app = await new Shop({ ...PATIENT, redis: redis.url }).join();
  await app.write(1);
  await app.read(1);
  await app.cache.invalidate({ tags: ['sale'] });

  const lasting = [];
  for (const key of await redis.admin.keys('*')) {
    if ((await redis.admin.pttl(key)) === -1) lasting.push(key.split(':').slice(1).join(':'));
  }
  expect(lasting).toEqual(['roster1:{@bus}']);
});

it('expires a memory copy with the entry that it was read from', async () => {
  const ttl = 4000;
  const shop = new Shop({ ...PATIENT, redis: redis.url, ttl, jitter: 0, refreshAhead: false });
  const [first, late] = await Promise.all([shop.join(), shop.join()]);
  await first.read(1);
  const expired = sleep(ttl + 100);
  await sleep(ttl / 4);
  expect(await late.hold(1)).toBe(0);

  shop.update(1);
  await expired;
  expect(await late.read(1)).toBe(1);
});
