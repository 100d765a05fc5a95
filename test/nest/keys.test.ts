import { Cached, CachedMany, CachePut, cacheRef, Invalidate } from 'nestjs-breakwater';
import { expect, it } from 'vitest';
import { provide } from './app.js';

class Search {
  loads = 0;

  @Cached({ name: 'search' })
  async find(..._args: unknown[]) {
    return ++this.loads;
  }

  @Invalidate({ name: 'search', key: (key) => key })
  async drop(_key: unknown) {}
}

it.each([
  ['nested filters', [{ where: { a: { gt: 1 } } }], [{ where: { a: { gt: 2 } } }]],
  ['Sets', [new Set([1])], [new Set([2])]],
  ['ways to split a text', ['a:b', 'c'], ['a', 'b:c']],
  ['types of one key', [7], ['7']],
])('two %s have two entries', async (_, one, other) => {
  const search = await provide(Search);
  const both = async () => [await search.find(...one), await search.find(...other)];
  expect([await both(), await both()].flat()).toEqual([1, 2, 1, 2]);
});

it('ignores the order of properties', async () => {
  const search = await provide(Search);
  await search.find({ a: 1, b: 2 });
  expect(await search.find({ b: 2, a: 1 })).toBe(1);
});

it('drops every variant of a key, also when the key comes as text', async () => {
  const search = await provide(Search);
  const all = async () => [await search.find(7), await search.find(7, 'de'), await search.find(8)];
  await all();
  await search.drop('7');
  expect(await all()).toEqual([4, 5, 3]);
});

it('rejects, and does not throw, for an argument that cannot be encoded', async () => {
  const search = await provide(Search);
  await expect(search.find(1, { each() {} })).rejects.toThrow('arguments[1].each');
});

it('takes a typed reference wherever it takes a name', async () => {
  interface Item {
    id: number;
    version: number;
  }
  const ItemCache = cacheRef<number, Item>('item');
  class Items {
    loaded: number[] = [];

    @Cached({ name: ItemCache })
    async find(id: number) {
      this.loaded.push(id);
      return { id, version: 0 };
    }

    @CachedMany({ name: ItemCache, keyOf: (item) => item.id })
    async findMany(ids: number[]) {
      this.loaded.push(...ids);
      return ids.map((id) => ({ id, version: 0 }));
    }

    @CachePut({ name: ItemCache, key: (id) => id, version: (item) => item.version })
    async save(id: number) {
      return { id, version: 1 };
    }

    @Invalidate({ name: ItemCache, key: (id) => id })
    async remove(_id: number) {}
  }
  const items = await provide(Items);

  await items.findMany([1, 2]);
  await items.save(1);
  await items.remove(2);
  expect([await items.find(1), await items.find(2)].map(({ version }) => version)).toEqual([1, 0]);
  expect(items.loaded).toEqual([1, 2, 2]);
});
