import { Injectable } from '@nestjs/common';
import { Cached } from 'nestjs-breakwater';
import { describe, expect, it, onTestFinished } from 'vitest';
import { gate } from '../nest/app.js';
import { startRedis } from '../support/servers/index.js';
import { instance, sharedRedis } from './setup.js';

const redis = sharedRedis();

describe.each([
  ['the embedded store', () => ({ leases: { membership: 200 } })],
  ['Redis', () => redis.options()],
])('cache.explain on %s', (_, options) => {
  it('describes a fresh entry, without its value and without counting a read', async () => {
    const { cache } = await instance(options());
    await cache.set('product', 7, 'a secret', { version: 42, ttl: '1h', tags: ['new items'] });
    const explanation = await cache.explain('product', 7);
    expect(explanation).toMatchObject({ state: 'fresh', tier: 'store', version: '42' });
    expect(explanation.tags).toEqual(['new items']);
    expect(explanation.bytes).toBeGreaterThan('a secret'.length);
    expect(explanation.expiresInMs! + explanation.ageMs!).toBeCloseTo(3_600_000, -1);
    expect(JSON.stringify(explanation)).not.toContain('secret');
    expect(cache.stats().total.reads).toBe(0);

    await expect
      .poll(() => cache.get('product', 7).then(() => cache.explain('product', 7)))
      .toMatchObject({ state: 'fresh', tier: 'memory' });
  });

  it('tells absent from missing, and the two types of a key apart', async () => {
    const { cache } = await instance(options());
    await cache.getOrLoad('product', 7, () => null);
    expect(await cache.explain('product', 7)).toMatchObject({ state: 'absent' });
    expect(await cache.explain('product', '7')).toMatchObject({ state: 'missing' });
  });

  it('sees a load and a write that are under way', async () => {
    const { cache } = await instance(options());
    const origin = gate();
    const reading = cache.getOrLoad('product', 1, () => origin.opened.then(() => 1), {
      tags: ['sale'],
    });
    await expect.poll(() => cache.explain('product', 1)).toMatchObject({ state: 'loading' });
    origin.open();
    await reading;
    const during = (target: object) => cache.write(target, () => cache.explain('product', 1));
    expect(await during({ tags: ['sale'] })).toMatchObject({
      state: 'fenced',
      cause: { by: 'tag', tag: 'sale' },
    });
    expect(await during({ name: 'product', key: 1 })).toMatchObject({
      state: 'fenced',
      cause: { by: 'key' },
    });
  });

  it.each([7, { id: 7 }])('says what invalidated the key %j, and when', async (key) => {
    const { cache } = await instance(options());
    for (const [write, cause] of [
      [() => cache.invalidate({ name: 'product', key }), { by: 'key' }],
      [() => cache.invalidate({ tags: ['b:2'] }), { by: 'tag', tag: 'b:2' }],
      [() => cache.invalidate({ name: 'product', all: true }), { by: 'cache' }],
      [() => cache.clear(), { by: 'all' }],
    ] as const) {
      await cache.getOrLoad('product', key, () => 1, { tags: ['a', 'b:2', 'c'] });
      expect(await cache.explain('product', key)).toMatchObject({ state: 'fresh' });
      await write();
      expect(await cache.explain('product', key)).toMatchObject({
        state: 'invalidated',
        cause: { ...cause, agoMs: expect.any(Number) },
      });
    }
  });

  it.each([{}, { staleIfError: '1h', local: false }] as const)(
    'knows that an entry with %j has expired, despite an earlier write',
    async (entry) => {
      const { cache } = await instance(options());
      await cache.invalidate({ name: 'product', key: 1 });
      await cache.getOrLoad('product', 1, () => new Promise((end) => setTimeout(end, 20, 1)), {
        ttl: 30,
        ...entry,
      });
      await expect.poll(() => cache.explain('product', 1)).toMatchObject({ state: 'expired' });
    },
  );

  it('knows of rejected keys, other variants and a missing scope', async () => {
    @Injectable()
    class Products {
      @Cached({ name: 'product', scope: false, acceptKey: (id) => id > 0 })
      async find(id: number, locale?: string): Promise<string | null> {
        return `${id} ${locale}`;
      }
    }
    const caching = { ...options(), scope: () => undefined };
    const { app, cache } = await instance(caching, { providers: [Products] });
    await app.get(Products).find(1, 'de');
    expect(await cache.explain('product', 1)).toMatchObject({
      state: 'missing',
      variants: [{ state: 'fresh' }],
    });
    expect(await cache.explain('product', -1)).toMatchObject({ state: 'rejected' });
    expect(await cache.explain('order', 1)).toMatchObject({ state: 'bypassed' });
  });
});

it('gives the eviction figures where eviction cannot be ruled out', async () => {
  const server = await startRedis();
  onTestFinished(() => server.stop());
  const options = { ...redis.options(), redis: server.url };
  const [loader, other] = [await instance(options), await instance(options)];
  await loader.cache.getOrLoad('product', 1, () => 1);
  expect((await other.cache.explain('product', 2)).summary).toContain('has evicted nothing');

  await server.admin.config('SET', 'maxmemory-policy', 'allkeys-random', 'maxmemory', '1');
  await expect.poll(() => server.admin.dbsize()).toBe(0);
  await server.admin.config('SET', 'maxmemory', '0');
  const explanation = await other.cache.explain('product', 1);
  expect(explanation.state).toBe('missing');
  expect(explanation.summary).toContain('cannot be told apart');
  expect(explanation.redis!.evictedKeys).toBeGreaterThan(0);
});

it('explains a damaged record, a restart and an outage', async () => {
  const server = await startRedis();
  onTestFinished(() => server.stop());
  const { cache } = await instance({ redis: server.url, prefix: 'shop', local: false });
  const stateOf = async (key: number) => cache.explain('product', key);
  for (const key of [1, 2]) {
    await expect
      .poll(() => cache.getOrLoad('product', key, () => 1).then(() => stateOf(key)))
      .toMatchObject({ state: 'fresh' });
  }
  await server.admin.append('shop:v:{product:1}:n', 'junk');
  await expect.poll(() => stateOf(1)).toMatchObject({ state: 'unreadable' });

  await server.admin.save();
  await server.kill();
  expect(await stateOf(2)).toMatchObject({ state: 'unavailable' });
  expect(cache.stats().breaker).toBe('open');
  await server.restart();
  await expect
    .poll(() => stateOf(2))
    .toMatchObject({ state: 'invalidated', cause: { by: 'failover' } });
});
