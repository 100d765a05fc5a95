import { Global, Inject, Injectable, Module, Scope, type OnModuleInit } from '@nestjs/common';
import { ContextIdFactory, LazyModuleLoader, ModuleRef, REQUEST } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { Cached, CacheService, CachingModule, Invalidate } from 'nestjs-breakwater';
import { AsyncLocalStorage } from 'node:async_hooks';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { compile, flush, provide, recordingLogger, start } from './app.js';

/** Each load gives the next number, so a repeated number is a hit. */
@Injectable()
class Products {
  loads = 0;

  @Cached({ name: 'product', public: true })
  async find(id: number) {
    return `${id}:${++this.loads}`;
  }

  async findTwice(id: number) {
    return [await this.find(id), await this.find(id)];
  }

  @Invalidate({ name: 'product', key: (id) => id })
  async update(_id: number) {}
}

async function expectCaching(reader: Products, writer = reader) {
  const first = await reader.find(1);
  expect(await writer.find(1)).toBe(first);
  await writer.update(1);
  expect(await reader.find(1)).not.toBe(first);
}

describe('a decorated method', () => {
  it('is cached and invalidated', async () => {
    await expectCaching(await provide(Products));
  });

  it('is cached when called through `this`', async () => {
    expect(await (await provide(Products)).findTwice(1)).toEqual(['1:1', '1:1']);
  });

  it('is cached in a module that was compiled but not started', async () => {
    const module = await compile({ providers: [Products] });
    onTestFinished(() => module.close());
    await expectCaching(module.get(Products));
  });

  it('just runs on an object that was built by hand, even beside a running app', async () => {
    await provide(Products);
    expect(await new Products().findTwice(1)).toEqual(['1:1', '1:2']);
  });

  it('just runs in a testing module with no CachingModule and mocks for all else', async () => {
    const module = await Test.createTestingModule({ providers: [Products] })
      .useMocker(() => new Proxy({}, { get: (_, name) => (name === 'then' ? undefined : () => 0) }))
      .compile();
    expect(await module.get(Products).findTwice(1)).toEqual(['1:1', '1:2']);
  });

  it('keeps its name and length', () => {
    const { name, length } = Products.prototype.find;
    expect([name, length]).toEqual(['find', 1]);
  });
});

describe.each([
  ['class', Products],
  ['factory', { provide: Products, useFactory: () => new Products() }],
  ['async factory', { provide: Products, useFactory: () => flush().then(() => new Products()) }],
  ['value', { provide: Products, useValue: new Products() }],
])('a %s provider', (_, provider) => {
  it('is cached and invalidated, in the plain entry', async () => {
    const app = await start({ providers: [provider] });
    await expectCaching(app.get(Products));
    const value = await app.get(Products).find(1);
    expect(await app.get(CacheService).get('product', 1)).toEqual({ value });
  });

  it('works in an onModuleInit that runs before CachingModule’s', async () => {
    @Injectable()
    class Seeder implements OnModuleInit {
      done = false;
      constructor(@Inject(Products) private readonly products: Products) {}
      async onModuleInit() {
        await expectCaching(this.products);
        this.done = true;
      }
    }
    @Global()
    @Module({ providers: [provider, Seeder] })
    class Early {}

    expect((await start({ imports: [Early] })).get(Seeder).done).toBe(true);
  });

  it('works in a lazy module', async () => {
    @Module({ providers: [provider] })
    class Lazy {}
    const app = await start({});
    await expectCaching((await app.get(LazyModuleLoader).load(() => Lazy)).get(Products));
  });

  it('is still one provider when others hand it on', async () => {
    const app = await start({
      providers: [
        provider,
        { provide: 'alias', useExisting: Products },
        { provide: 'chosen', inject: [Products], useFactory: (products) => products },
      ],
    });
    const value = await app.get('chosen').find(1);
    expect(await app.get(CacheService).get('product', 1)).toEqual({ value });
  });
});

describe.each([
  ['request', Scope.REQUEST],
  ['transient', Scope.TRANSIENT],
])('%s scope', (_, scope) => {
  it.each([
    ['class', { provide: Products, useClass: Products, scope }],
    ['factory', { provide: Products, useFactory: () => new Products(), scope }],
    ['factory with a string token', { provide: 'p', useFactory: () => new Products(), scope }],
  ])('shares entries among the objects of a %s', async (_, provider) => {
    const app = await start({ providers: [provider] });
    const one = await app.resolve<Products>(provider.provide);
    const other = await app.resolve<Products>(provider.provide);
    expect(one).not.toBe(other);
    await expectCaching(one, other);
  });
});

it('binds a transient factory’s object that a singleton holds', async () => {
  const app = await start({
    providers: [
      { provide: Products, useFactory: () => new Products(), scope: Scope.TRANSIENT },
      { provide: 'holder', inject: [Products], useFactory: (products) => ({ products }) },
    ],
  });
  await expectCaching(app.get('holder').products);
});

it('binds an object from ModuleRef.create', async () => {
  const app = await start({});
  await expectCaching(await app.get(ModuleRef).create(Products));
});

it('gives `vary` the `this` of each request', async () => {
  @Injectable()
  class Greetings {
    static loads = 0;
    constructor(@Inject(REQUEST) readonly request: { tenant: string }) {}

    @Cached({
      vary() {
        return this.request.tenant;
      },
    })
    async hello(): Promise<string> {
      return `${this.request.tenant}:${++Greetings.loads}`;
    }
  }
  const app = await start({ providers: [Greetings] });
  const hello = async (tenant: string) => {
    const contextId = ContextIdFactory.create();
    app.registerRequestByContextId({ tenant }, contextId);
    return (await app.resolve(Greetings, contextId)).hello();
  };
  expect([await hello('a'), await hello('b'), await hello('a')]).toEqual(['a:1', 'b:2', 'a:1']);
});

it('keeps ambient tenants apart, and bypasses the cache without one', async () => {
  const tenant = new AsyncLocalStorage<string>();
  const products = await provide(Products, { scope: () => tenant.getStore() });
  const find = (name: string) => tenant.run(name, () => products.find(1));

  expect([await find('a'), await find('b'), await find('a')]).toEqual(['1:1', '1:2', '1:1']);
  expect(await products.findTwice(1)).toEqual(['1:3', '1:4']);
  await products.update(1);
  expect([await find('a'), await find('b')]).toEqual(['1:5', '1:6']);
});

it('holds a write that a factory makes until the cache has started', async () => {
  const order: string[] = [];
  const app = await Test.createTestingModule({
    imports: [
      CachingModule.forRootAsync({
        useFactory: () => flush().then(() => (order.push('options'), {})),
      }),
    ],
    providers: [
      Products,
      {
        provide: 'seed',
        inject: [Products],
        useFactory: (products: Products) => products.update(1).then(() => order.push('written')),
      },
    ],
  }).compile();
  await app.close();
  expect(order).toEqual(['options', 'written']);
});

it('says why start-up hangs when the module’s own options wait for a write', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  @Module({ providers: [Products], exports: [Products] })
  class Settings {}
  const useFactory = (products: Products) => products.update(1).then(() => ({}));
  const { logs, logger } = recordingLogger();
  void Test.createTestingModule({
    imports: [CachingModule.forRootAsync({ imports: [Settings], inject: [Products], useFactory })],
  })
    .setLogger(logger)
    .compile();

  await flush();
  vi.runAllTimers();
  expect(logs).toContainEqual(expect.stringMatching(/Products\.update is waiting.*forRootAsync/));
});

it('lets the module’s own options come from a cached method', async () => {
  @Module({ providers: [Products], exports: [Products] })
  class Settings {}
  const app = await Test.createTestingModule({
    imports: [
      CachingModule.forRootAsync({
        imports: [Settings],
        inject: [Products],
        useFactory: (products: Products) => products.find(9).then(() => ({})),
      }),
    ],
  }).compile();
  onTestFinished(() => app.close());
  await expectCaching(app.get(Products));
});

describe('entries are never shared', () => {
  it('between two apps in one process', async () => {
    const [one, other] = [await provide(Products), await provide(Products)];
    other.loads = 10;
    expect([await one.find(1), await other.find(1)]).toEqual(['1:1', '1:11']);
    await one.update(1);
    expect([await one.find(1), await other.find(1)]).toEqual(['1:2', '1:11']);
  });

  it('between subclasses that inherit a method', async () => {
    abstract class Repository {
      loads = 0;
      @Cached()
      async find(_id: number) {
        return `${this.constructor.name}:${++this.loads}`;
      }
    }
    class Users extends Repository {}
    class Orders extends Repository {}
    const app = await start({ providers: [Users, Orders] });

    for (let round = 0; round < 2; round++) {
      expect(await app.get(Users).find(1)).toBe('Users:1');
      expect(await app.get(Orders).find(1)).toBe('Orders:1');
    }
    expect(await app.get(CacheService).get('Users.find', 1)).toEqual({ value: 'Users:1' });
  });

  class Books extends Products {}
  it.each([
    ['subclasses that inherit a name', { useClass: Books }],
    ['two providers of one class', { useClass: Products }],
    ['a class and a factory of it', { useFactory: () => new Products() }],
    ['a singleton and a transient', { useClass: Products, scope: Scope.TRANSIENT }],
  ])('between %s, though a write reaches both', async (_, second) => {
    const app = await start({ providers: [Products, { provide: 'second', ...second }] });
    const [one, other] = [app.get(Products), await app.resolve<Products>('second')];
    other.loads = 10;
    const both = async () => [await one.find(1), await other.find(1)];

    expect([await both(), await both()].flat()).toEqual(['1:1', '1:11', '1:1', '1:11']);
    await one.update(1);
    expect(await both()).toEqual(['1:2', '1:12']);
  });

  it.each([Scope.DEFAULT, Scope.REQUEST])(
    'between two copies of a dynamic module (scope %i)',
    async (scope) => {
      @Injectable({ scope })
      class Table {
        constructor(@Inject('table') private readonly table: string) {}
        @Cached({ public: true })
        async name() {
          return this.table;
        }
      }
      class TableModule {}
      const feature = (table: string) => ({
        module: TableModule,
        providers: [Table, { provide: 'table', useValue: table }],
      });
      const app = await start({ imports: [feature('users'), feature('orders')] });

      const names = [];
      for (const table of await app.resolve(Table, undefined, { each: true })) {
        names.push(await table.name());
      }
      expect(names.sort()).toEqual(['orders', 'users']);
    },
  );
});

it('lets a cached override call the cached method that it overrides', async () => {
  class Discounted extends Products {
    @Cached({ name: 'product' })
    override async find(id: number) {
      return `${await super.find(id)}!`;
    }
  }
  const products = await provide(Discounted);
  expect(await products.findTwice(1)).toEqual(['1:1!', '1:1!']);
  await expectCaching(products);
});
