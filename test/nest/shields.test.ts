import { Injectable, Module, type Provider } from '@nestjs/common';
import { LazyModuleLoader } from '@nestjs/core';
import { Cached, CachedMany, CacheService, HotKey } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { start } from './app.js';

interface Row {
  id: number;
  from: string;
}

async function loadLazily(...providers: Provider[]) {
  @Module({ providers })
  class Lazy {}
  const app = await start({});
  return { app, lazy: await app.get(LazyModuleLoader).load(() => Lazy) };
}

@Injectable()
class Filtered {
  ids = [1, 2];
  asked: number[] = [];

  @Cached({
    name: 'filtered',
    bloom: {
      capacity: 100,
      source(this: Filtered) {
        return this.ids;
      },
    },
  })
  async find(id: number): Promise<Row | null> {
    this.asked.push(id);
    return this.ids.includes(id) ? { id, from: 'one' } : null;
  }

  @CachedMany({ name: 'filtered', keyOf: (row: Row) => row.id })
  async findMany(ids: number[]): Promise<Row[]> {
    this.asked.push(...ids);
    return ids.map((id) => ({ id, from: 'many' }));
  }
}

describe('a provider of a lazy module', () => {
  it('gets its Bloom filter, and shares it and its entries with its batch', async () => {
    const { app, lazy } = await loadLazily(Filtered);
    const products = lazy.get(Filtered);
    const stateOf = async (id: number) =>
      (await app.get(CacheService).explain('filtered', id)).state;
    const absent = Array.from({ length: 200 }, (_, i) => 100 + i);
    const states = async () => new Set(await Promise.all(absent.map(stateOf)));
    await expect.poll(states, { timeout: 10_000 }).toEqual(new Set(['rejected']));

    expect(await products.find(100)).toBeNull();
    await products.find(1);

    expect(await products.findMany([1, 101, 2])).toEqual([
      { id: 1, from: 'one' },
      { id: 2, from: 'many' },
    ]);
    expect(products.asked).toEqual([1, 2]);
  });

  it("may repeat on its batch the `bloom` of another module's single reader", async () => {
    @Injectable()
    class Lists {
      @CachedMany({
        name: 'filtered',
        keyOf: (row: Row) => row.id,
        bloom: { capacity: 100, source: () => [1, 2] },
      })
      async findMany(ids: number[]): Promise<Row[]> {
        return ids.map((id) => ({ id, from: 'lists' }));
      }
    }
    @Module({ providers: [Lists] })
    class Lazy {}
    @Injectable()
    class Single {
      @Cached({ name: 'filtered', bloom: { capacity: 100, source: () => [1, 2] } })
      async find(id: number): Promise<Row | null> {
        return { id, from: 'single' };
      }
    }
    const app = await start({ providers: [Single] });

    const lists = (await app.get(LazyModuleLoader).load(() => Lazy)).get(Lists);

    expect(await lists.findMany([1])).toEqual([{ id: 1, from: 'lists' }]);
  });

  it('loads its `warm` keys', async () => {
    @Injectable()
    class Home {
      loads = 0;
      @HotKey({ warm: [[]] })
      async page() {
        return ++this.loads;
      }
    }
    const home = (await loadLazily(Home)).lazy.get(Home);
    await expect.poll(() => home.loads).toBe(1);
    expect(await home.page()).toBe(1);
  });
});

describe('a class that is provided twice', () => {
  @Injectable()
  class Catalogue {
    constructor(private readonly shop: string) {}

    @CachedMany({ name: 'item', keyOf: (row: Row) => row.id })
    async findMany(ids: number[]): Promise<Row[]> {
      return ids.map((id) => ({ id, from: `many of ${this.shop}` }));
    }

    @Cached({ name: 'item' })
    async find(id: number): Promise<Row> {
      return { id, from: `one of ${this.shop}` };
    }
  }

  async function shops() {
    const providers = ['a', 'b'].map((shop) => ({
      provide: shop,
      useFactory: () => new Catalogue(shop),
    }));
    const app = await start({ providers });
    const [a, b] = [app.get<Catalogue>('a'), app.get<Catalogue>('b')];
    return { a, b, cache: app.get(CacheService) };
  }

  it("gives each batch the entries of its own provider's single reader", async () => {
    const { a, b } = await shops();
    await Promise.all([a.find(1), b.find(2)]);
    const sources = async (shop: Catalogue) => (await shop.findMany([1, 2])).map((row) => row.from);

    expect(await sources(a)).toEqual(['one of a', 'many of a']);
    expect(await sources(b)).toEqual(['many of b', 'one of b']);
  });

  it('keeps both apart from `CacheService`, whose invalidations still reach both', async () => {
    const { a, b, cache } = await shops();
    await Promise.all([a.findMany([1]), b.findMany([1])]);
    await cache.warm('item', () => [[2, { id: 2, from: 'warm' }]]);

    expect(await cache.get('item', 1)).toBeUndefined();
    await cache.invalidate({ name: 'item', key: 1 });

    const rows = await Promise.all([a.find(1), b.find(1), a.find(2), b.find(2)]);
    expect(rows.map((row) => row.from)).toEqual(['one of a', 'one of b', 'one of a', 'one of b']);
  });

  it('cannot have a Bloom filter', async () => {
    const providers = ['a', 'b'].map((provide) => ({ provide, useClass: Filtered }));
    await expect(start({ providers })).rejects.toThrow(/provided twice/);
  });
});
