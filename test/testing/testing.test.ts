import { Injectable, Module } from '@nestjs/common';
import { Test, type TestingModuleBuilder } from '@nestjs/testing';
import { Cached, CacheService, CachingModule, HotKey, Invalidate } from 'nestjs-breakwater';
import { CachingTestingModule, TestCache } from 'nestjs-breakwater/testing';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';

@Injectable()
class Products {
  version = 0;

  @Cached({ name: 'product' })
  async find(id: number) {
    return { id, version: this.version };
  }

  @Cached({ name: 'report', ttl: '30d' })
  async report() {
    return this.version;
  }

  @Invalidate({ name: 'product', key: (id) => id })
  async update(_id: number) {
    this.version++;
  }
}

async function open(builder: TestingModuleBuilder) {
  const app = await (await builder.compile()).init();
  onTestFinished(() => app.close());
  return { app, products: app.get(Products), cache: new TestCache(app) };
}

const standalone = (...providers: any[]) =>
  Test.createTestingModule({
    imports: [CachingTestingModule.forRoot({ ttl: '1h' })],
    providers: [Products, ...providers],
  });

@Module({
  imports: [
    CachingModule.forRootAsync({
      useFactory: () => ({ redis: process.env.UNSET_REDIS_URL, prefix: 'shop', ttl: '1h' }),
    }),
  ],
  providers: [Products],
})
class AppModule {}

describe.each([
  ['forRoot', standalone],
  [
    'override',
    () => CachingTestingModule.override(Test.createTestingModule({ imports: [AppModule] })),
  ],
])('CachingTestingModule.%s', (_, builder) => {
  it('counts hits and loads', async () => {
    const { products, cache } = await open(builder());
    for (const id of [1, 1, 1, 2]) await products.find(id);
    await products.report();
    expect([cache.hits('product'), cache.loads('product'), cache.loads()]).toEqual([2, 2, 3]);
  });

  it('expires every entry at its full lifetime, from the app’s own options', async () => {
    const { products, cache } = await open(builder());
    const findAll = () => Promise.all(Array.from({ length: 20 }, (_, id) => products.find(id)));
    await findAll();
    await cache.advance('58m');
    await cache.expectHit(findAll);
    await cache.advance('2m');
    await findAll();
    expect(cache.loads('product')).toBe(40);
  });
});

describe('TestCache', () => {
  it('gives the result of an action that does what was expected', async () => {
    const { products, cache } = await open(standalone());
    await cache.expectLoad(() => products.find(1));
    await products.update(1);
    await cache.expectLoad(() => products.find(1), 'product');
    expect(await cache.expectHit(() => products.find(1))).toEqual({ id: 1, version: 1 });
  });

  it('fails with the counts that it saw', async () => {
    const { products, cache } = await open(standalone());
    await expect(cache.expectHit(() => products.find(1), 'product')).rejects.toThrow(
      'Expected a hit and no load in "product", but saw 0 hit(s) and 1 load(s)',
    );
    await expect(cache.expectLoad(() => products.find(1))).rejects.toThrow('1 hit(s) and 0 load');
    await expect(cache.expectHit(async () => undefined)).rejects.toThrow('0 hit(s)');
  });

  it('follows a cache that CacheService names, and refuses a name that nothing uses', async () => {
    const { app, cache } = await open(standalone());
    await cache.expectLoad(() => app.get(CacheService).getOrLoad('rate', 'eur', () => 1), 'rate');
    expect(() => cache.loads('prodcut')).toThrow(/No cache named "prodcut".*"product"/);
  });

  it('advances by weeks', async () => {
    const { products, cache } = await open(standalone());
    await products.report();
    await cache.advance('29d');
    await cache.expectHit(() => products.report());
    await cache.advance('1d');
    await cache.expectLoad(() => products.report());
  });

  it('runs the refreshes that fall due, and waits for their I/O', async () => {
    class Home {
      loads = 0;
      @HotKey({ refresh: '2m', warm: [[]] })
      async page() {
        await sleep(5);
        return ++this.loads;
      }
    }
    const { app, cache } = await open(standalone(Home));
    await cache.advance('5m');
    expect(await cache.expectHit(() => app.get(Home).page())).toBe(3);
  });

  it('clears entries, versions and counters, flushed or not', async () => {
    const { app, products, cache } = await open(standalone());
    const service = app.get(CacheService);
    const views = service.counter('views');
    await products.find(1);
    await service.set('price', 1, 'new', { version: 5 });
    views.add(1);
    await views.flush();
    views.add(1);

    await cache.clear();

    await cache.expectLoad(() => products.find(1));
    expect(await service.set('price', 1, 'first', { version: 1 })).toBe(true);
    expect(await views.get(1)).toBe(0);
  });

  it('lets waits end in real time when nobody advances the clock', async () => {
    const { app } = await open(standalone());
    const service = app.get(CacheService);
    let release!: () => void;
    const held = service.withLock('stock', () => new Promise<void>((done) => (release = done)));
    await expect(service.withLock('stock', () => 1, { wait: 20 })).rejects.toThrow('still held');
    await expect.poll(() => release).toBeDefined();
    release();
    await held;
  });

  it('says what is missing when the app runs on real time, or the duration is none', async () => {
    const real = { imports: [CachingModule.forRoot()], providers: [Products] };
    const { cache } = await open(Test.createTestingModule(real));
    await expect(cache.advance('1s')).rejects.toThrow('CachingTestingModule');
    await expect((await open(standalone())).cache.advance('soon')).rejects.toThrow('a duration');
  });
});
