import { applyDecorators } from '@nestjs/common';
import type { Observable } from 'rxjs';
import { expectTypeOf, test } from 'vitest';
import {
  Cached,
  CachedMany,
  CachePut,
  cacheRef,
  HotKey,
  Invalidate,
  Locked,
  WriteScope,
} from '../../lib/nest/decorators/index.js';

interface Product {
  id: number;
  version: number;
}

declare const product: Product;
declare const products: Observable<Product>;
const ProductCache = cacheRef<number, Product>('product');
const SlugCache = cacheRef<string, Product>('slug');

test('callbacks take their types from the method', () => {
  class Products {
    tenant = 'a';

    @Cached({
      vary(id, locale) {
        expectTypeOf([this.tenant, id, locale] as const).toEqualTypeOf<
          readonly [string, number, string | undefined]
        >();
      },
      tags: (id) => [`product:${id.toFixed()}`],
      unless: (found) => (expectTypeOf(found).toEqualTypeOf<Product>(), false),
      version: (found) => (expectTypeOf(found).toEqualTypeOf<Product>(), 1),
      ttl: (found) => found.version,
      acceptKey: (id) => (expectTypeOf(id).toEqualTypeOf<number>(), true),
    })
    async find(_id: number, _locale?: string): Promise<Product | null> {
      return null;
    }

    @Cached({ unless: (found) => (expectTypeOf(found).toEqualTypeOf<Product>(), false) })
    route(): Observable<Product> {
      return products;
    }

    @CachedMany({ keyOf: (item) => (expectTypeOf(item).toEqualTypeOf<Product>(), item.id) })
    async findMany(_ids: readonly number[]) {
      return [product];
    }

    @Invalidate([
      { name: ProductCache, key: (id) => (expectTypeOf(id).toEqualTypeOf<number>(), id) },
      { name: SlugCache, key: (_, slug) => slug },
      { name: 'other', resultKey: (saved) => saved.id },
      { tags: ['catalogue'] },
    ])
    @CachePut({ name: ProductCache, key: (id) => id, version: (saved) => saved.version })
    @Locked({ key: (id: number) => id })
    @WriteScope()
    async save(_id: number, _slug: string) {
      return product;
    }
  }
  expectTypeOf(new Products().find).returns.resolves.toEqualTypeOf<Product | null>();
});

test('a callback that does not fit the method is an error', () => {
  class Products {
    // @ts-expect-error The id is a number.
    @Cached({ key: (id: string) => id })
    async key(_id: number) {}

    // @ts-expect-error There is one argument.
    @Invalidate({ tags: (_id: number, slug: string) => [slug] })
    async tags(_id: number) {}

    // @ts-expect-error A product has no such field.
    @Cached({ version: (found) => found.updatedAt })
    async version() {
      return product;
    }

    // @ts-expect-error The id is a number.
    @HotKey({ refresh: '1s', warm: [['1']] })
    async warm(_id: number) {}

    // @ts-expect-error There is no such option.
    @Cached({ name: 'product', tll: '1m' })
    async typo() {}

    // @ts-expect-error The method takes one key.
    @CachedMany({ keyOf: (item) => item.id })
    async many(_id: number) {
      return [product];
    }
  }
  expectTypeOf(Products).toBeConstructibleWith();
});

test('only a route may be synchronous', () => {
  class Products {
    // @ts-expect-error It returns no promise.
    @Cached()
    cached() {
      return product;
    }

    // @ts-expect-error It returns no promise.
    @Invalidate({ tags: ['catalogue'] })
    invalidate() {}

    // @ts-expect-error It returns no promise.
    @Locked()
    locked() {}

    // @ts-expect-error It returns no promise.
    @WriteScope()
    scope() {}

    @Cached({ route: true, unless: (found) => found.id === 0 })
    @Invalidate({ route: true, tags: ['catalogue'] })
    @WriteScope({ route: true })
    route() {
      return product;
    }
  }
  expectTypeOf(Products).toBeConstructibleWith();
});

test('a typed reference checks keys and values', () => {
  class Products {
    @Cached({ name: ProductCache, key: (query) => query.id })
    async find(_query: { id: number }): Promise<Product | undefined> {
      return product;
    }

    // @ts-expect-error The first argument is no number.
    @Cached({ name: ProductCache })
    async bySlug(_slug: string) {
      return product;
    }

    // @ts-expect-error The result is no product.
    @Cached({ name: ProductCache })
    async title(_id: number) {
      return 'title';
    }

    // @ts-expect-error The key is no number.
    @Invalidate({ name: ProductCache, key: (slug) => slug })
    async update(_slug: string) {}

    // @ts-expect-error The key may be missing.
    @Invalidate({ name: ProductCache, key: (patch) => patch.id })
    async patch(_patch: Partial<Product>) {}

    // @ts-expect-error The second key is no string.
    @Invalidate([{ tags: ['catalogue'] }, { name: SlugCache, key: (id: number) => id }])
    async remove(_id: number) {}

    // @ts-expect-error The result is no product.
    @CachePut({ name: ProductCache, key: (id) => id, version: () => 1 })
    async rename(_id: number) {
      return 'renamed';
    }
  }
  expectTypeOf(Products).toBeConstructibleWith();
});

test('a method that cannot return null must say what a rejected key answers', () => {
  class Products {
    // @ts-expect-error `absent` is missing.
    @Cached({ acceptKey: (id) => id > 0 })
    async reviews(_id: number): Promise<string[]> {
      return [];
    }

    @Cached({ acceptKey: (id) => id > 0, absent: () => [] })
    async images(_id: number): Promise<string[]> {
      return [];
    }
  }
  expectTypeOf(Products).toBeConstructibleWith();
});

test('the decorators compose, and fit generic, overloaded and private methods', () => {
  const ById = () => applyDecorators(Cached({ key: (id: number) => id }), Locked());
  const dropsCatalogue = Invalidate({ tags: ['catalogue'] });

  class Products {
    @ById()
    @dropsCatalogue
    async composed(_id: number) {}

    @Cached()
    async generic<T>(value: T) {
      return value;
    }

    overloaded(key: string): Promise<string>;
    overloaded(key: number): Promise<number>;
    @Cached()
    async overloaded(key: string | number) {
      return key;
    }

    @Cached()
    private async hidden(..._ids: number[]) {}
  }
  expectTypeOf(new Products().generic(1)).resolves.toEqualTypeOf<number>();
});
