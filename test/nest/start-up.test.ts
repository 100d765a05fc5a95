import {
  All,
  Controller,
  Get,
  Inject,
  Injectable,
  Module,
  Next,
  Post,
  Req,
  Res,
  Scope,
  Session,
  Sse,
  StreamableFile,
} from '@nestjs/common';
import { LazyModuleLoader, REQUEST } from '@nestjs/core';
import { Mutation, Subscription } from '@nestjs/graphql';
import { Ctx, EventPattern, MessagePattern } from '@nestjs/microservices';
import { Cached, CachedMany, CachingModule, HotKey, Invalidate } from 'nestjs-breakwater';
import { Observable } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { start } from './app.js';

const cached = (options?: object) => Cached(options) as MethodDecorator;
const invalidate = (options: object) => Invalidate(options) as MethodDecorator;
const returns = (type: unknown) => Reflect.metadata('design:returntype', type);
const takes = (decorator: ParameterDecorator) => (target: object, key: string | symbol) =>
  decorator(target, key, 0);

/** A class `Shop` whose method `item` has these decorators. */
function shop(...decorators: MethodDecorator[]) {
  @Controller()
  class Shop {
    async item() {}
  }
  const descriptor = Object.getOwnPropertyDescriptor(Shop.prototype, 'item');
  const decorated = Reflect.decorate(decorators, Shop.prototype, 'item', descriptor);
  Object.defineProperty(Shop.prototype, 'item', decorated);
  return Shop;
}

const AUDIENCE = /`vary` or `scope`, or set `public`/;

describe('start-up fails, naming the class, the method and the remedy, for', () => {
  it.each<[string, MethodDecorator[], RegExp]>([
    ['a POST route', [cached(), Post()], /POST requests must run every time. Cache the provider/],
    ['a POST route declared later', [Post(), cached()], /POST requests/],
    ['a route for all methods', [All(), cached()], /ALL requests/],
    ['server-sent events', [Sse(), cached()], /server-sent events/],
    ['a file', [Get(), cached(), returns(StreamableFile)], /stream can be read only once/],
    ['@Res()', [Get(), cached(), takes(Res())], /passthrough: true/],
    ['@Next()', [Get(), cached(), takes(Next())], /sends its own response/],
    ['@Req()', [Get(), cached(), takes(Req())], AUDIENCE],
    ['@Session()', [Get(), cached(), takes(Session())], AUDIENCE],
    ['a mutation', [Mutation(() => String), cached()], /a mutation must run/],
    ['a subscription', [Subscription(() => String), cached()], /a subscription must run/],
    [
      'an event handler',
      [EventPattern('e') as MethodDecorator, cached()],
      /an event handler must run/,
    ],
    ['@Ctx()', [MessagePattern('m'), cached(), takes(Ctx())], AUDIENCE],
    ['a stream of replies', [MessagePattern('m'), cached(), returns(Observable)], /firstValueFrom/],
    ['a synchronous method', [cached(), returns(Number)], /returns Number.*Make the method async/],
    ['a provider’s Observable', [cached(), returns(Observable)], /firstValueFrom/],
    ['a bad lifetime', [cached({ ttl: 'soon' })], /ttl/],
    ['an unknown option', [cached({ tll: 5 })], /tll/],
    ['a bad `public`', [Get(), cached({ public: 'maybe' })], /`public` must be true or false/],
    ['a bad `cacheControl`', [Get(), cached({ cacheControl: 'private' })], /`cacheControl` must/],
    ['`cacheControl` off a route', [cached({ cacheControl: true })], /for HTTP routes/],
    ['`identity` off a route', [cached({ identity: () => 'a' })], /use `vary` or `scope`/],
    ['`identity` and `public`', [Get(), cached({ identity: () => 1, public: true })], /Keep one/],
    ['`warm` on a route', [Get(), HotKey({ refresh: '1s', warm: [[]] })], /`warm` has no request/],
    ['a write with no target', [invalidate({})], /name|tags/],
    [
      'a synchronous write',
      [invalidate({ tags: ['t'] }), returns(String)],
      /must return a promise/,
    ],
    ['a write with @Res()', [Post(), invalidate({ tags: ['t'] }), takes(Res())], /answers before/],
    ['a write that streams events', [Sse(), invalidate({ tags: ['t'] })], /may never end/],
  ])('%s', async (_, decorators, remedy) => {
    const starting = start({ controllers: [shop(...decorators)] });
    await expect(starting).rejects.toThrow(/^@\w+ on Shop\.item: /);
    await expect(starting).rejects.toThrow(remedy);
  });

  it('a provider that is request-scoped through a dependency', async () => {
    @Injectable()
    class Cart {
      constructor(@Inject(REQUEST) readonly request: unknown) {}
      @Cached()
      async items() {}
    }
    await expect(start({ providers: [Cart] })).rejects.toThrow(/Cart\.items: .*request-scoped/);
  });

  it('a request-scoped factory', async () => {
    const Shop = shop(cached());
    const providers = [{ provide: Shop, useFactory: () => new Shop(), scope: Scope.REQUEST }];
    await expect(start({ providers })).rejects.toThrow(AUDIENCE);
  });

  it('a method that a mixin helper copied', async () => {
    class Mixed {}
    Object.assign(Mixed.prototype, { item: shop(invalidate({ tags: ['t'] })).prototype.item });
    await expect(start({ providers: [Mixed] })).rejects.toThrow(
      /Shop\.item: .*copied into Mixed.*Inherit/,
    );
  });

  it('two readers of one name', async () => {
    class Prices {
      @Cached({ name: 'item' })
      async price() {}
    }
    await expect(start({ providers: [shop(cached({ name: 'item' })), Prices] })).rejects.toThrow(
      /Shop\.item .* and @Cached on Prices\.price .* both claim the cache name "item"/,
    );
  });

  it('two classes of one name', async () => {
    @Module({ providers: [shop(cached())] })
    class East {}
    @Module({ providers: [shop(cached())] })
    class West {}
    await expect(start({ imports: [East, West] })).rejects.toThrow(/in East.*in West.*`name`/);
  });
});

describe('start-up accepts', () => {
  it.each([{ public: true }, { vary: () => 1 }, { identity: () => 'a' }])(
    'a route that takes the request and states %o',
    async (options) => {
      const controllers = [shop(Get(), cached(options), takes(Req()))];
      await expect(start({ controllers })).resolves.toBeDefined();
    },
  );

  it('the module’s `scope` as such a statement, unless the method opts out', async () => {
    const withScope = (options: object) =>
      start({
        controllers: [shop(Get(), cached(options), takes(Req()))],
        caching: { scope: () => 'tenant' },
      });
    await expect(withScope({})).resolves.toBeDefined();
    await expect(withScope({ scope: false })).rejects.toThrow(AUDIENCE);
  });

  it('a name that nothing here reads, and logs it', async () => {
    const { logs } = await start({
      providers: [
        shop(cached({ name: 'item' }), invalidate({ name: 'item', all: true })),
        shop(invalidate({ name: 'itme', all: true })),
      ],
    });
    expect(logs.filter((line) => line.includes('no method of this app'))).toEqual([
      expect.stringMatching(/^@Invalidate on Shop\.item: .*"itme"/),
    ]);
  });
});

it('fails for an app that sets the module up twice', async () => {
  await expect(start({ imports: [CachingModule.forRoot({ ttl: '1m' })] })).rejects.toThrow('twice');
});

it('fails the loading of a lazy module that has a mistake', async () => {
  @Module({ providers: [shop(cached({ ttl: -1 }))] })
  class Lazy {}
  const app = await start({});
  await expect(app.get(LazyModuleLoader).load(() => Lazy)).rejects.toThrow(/Shop\.item: .*ttl/);
});

describe('a class definition fails for', () => {
  it('a static method', () => {
    expect(() => {
      class Shop {
        @Cached()
        static async item() {}
      }
      return Shop;
    }).toThrow('@Cached on Shop.item: only an instance method');
  });

  it('two readers on one method', () => {
    expect(() => shop(cached(), CachedMany({ keyOf: () => 1 }))).toThrow('has @CachedMany already');
  });
});
