import { Controller, Get, Inject, Injectable, ParseArrayPipe, Query } from '@nestjs/common';
import {
  Cached,
  CachedMany,
  CacheService,
  HotKey,
  Invalidate,
  Locked,
  WriteScope,
} from 'nestjs-breakwater';
import { TestCache } from 'nestjs-breakwater/testing';
import { describe, expect, it } from 'vitest';
import { flush, gate, PLATFORMS, provide, serve } from './app.js';

it('@Locked runs one call at a time for each key, and gives each its lock', async () => {
  const { open, opened } = gate();
  @Injectable()
  class Stock {
    entered: string[] = [];
    constructor(@Inject(CacheService) private readonly cache: CacheService) {}

    @Locked({ key: (id) => id })
    async reserve(_id: number, caller: string) {
      this.entered.push(caller);
      await opened;
      return this.cache.currentLock()!.token;
    }
  }
  const stock = await provide(Stock);
  const calls = [stock.reserve(1, 'first'), stock.reserve(1, 'second'), stock.reserve(2, 'other')];

  await expect.poll(() => stock.entered).toEqual(['first', 'other']);
  open();
  const [first, second] = await Promise.all(calls);
  expect(second).toBeGreaterThan(first!);
});

it('@WriteScope keeps a row uncached until the method has ended', async () => {
  const { open: commit, opened: committing } = gate();
  class Prices {
    committed = 1;

    @Cached({ name: 'price' })
    async find(_id: number) {
      return this.committed;
    }

    @Invalidate({ name: 'price', key: (id) => id })
    async update(_id: number) {}

    @WriteScope()
    async transaction() {
      await this.update(1);
      await committing;
      this.committed = 2;
    }
  }
  const prices = await provide(Prices);
  const transaction = prices.transaction();
  await flush();

  expect(await prices.find(1)).toBe(1);
  commit();
  await transaction;
  expect(await prices.find(1)).toBe(2);
});

describe.each(PLATFORMS)('on %s', (platform) => {
  @Controller()
  class Shop {
    loads = 0;
    loaded: number[] = [];
    slow: Promise<void> | undefined;

    @Get('stale')
    @Cached({ ttl: '10m', staleWhileRevalidate: '1h' })
    async stale() {
      await this.slow;
      return { load: ++this.loads };
    }

    @Get('hot')
    @HotKey({ refresh: '10m', idle: '1h' })
    async hot() {
      return { load: ++this.loads };
    }

    @Get('many')
    @CachedMany({ keyOf: (item) => item.id })
    async many(@Query('ids', new ParseArrayPipe({ items: Number })) ids: number[]) {
      this.loaded.push(...ids);
      return ids.map((id) => ({ id }));
    }
  }

  async function open() {
    const served = await serve(platform, { controllers: [Shop], onTestClock: true });
    return { ...served, cache: new TestCache(served.app) };
  }

  it('a route is served stale, and refreshed after its request has ended', async () => {
    const { app, get, cache } = await open();
    await get('/stale');
    await cache.advance('11m');
    const refresh = gate();
    app.get(Shop).slow = refresh.opened;
    expect(await get('/stale')).toMatchObject({
      json: { load: 1 },
      headers: { 'cache-status': 'breakwater; hit; detail=stale' },
    });
    refresh.open();
    await cache.settle();
    expect((await cache.expectHit(() => get('/stale'))).json).toEqual({ load: 2 });
  });

  it('a hot route sends new bytes after each refresh', async () => {
    const { get, cache } = await open();
    await get('/hot');
    await cache.advance('12m');
    expect((await cache.expectHit(() => get('/hot'))).json).toEqual({ load: 2 });
  });

  it('a batch route loads the missing keys only, for each caller', async () => {
    const { app, get } = await open();
    await get('/many?ids=1,2');
    expect((await get('/many?ids=3,2')).json).toEqual([{ id: 3 }, { id: 2 }]);
    await get('/many?ids=1', { cookie: 'ann' });
    expect(app.get(Shop).loaded).toEqual([1, 2, 3, 1]);
  });
});
