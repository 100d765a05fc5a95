import {
  applyDecorators,
  Controller,
  Get,
  Inject,
  Injectable,
  Param,
  Query,
  SetMetadata,
  UseGuards,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import { ApiOkResponse, ApiOperation, DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { Cached, Invalidate, Locked } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { PLATFORMS, provide, serve } from './app.js';

@Injectable()
class RoleGuard implements CanActivate {
  constructor(@Inject(Reflector) private readonly reflector: Reflector) {}
  canActivate(context: ExecutionContext) {
    const role = this.reflector.get('role', context.getHandler());
    return role === undefined || context.switchToHttp().getRequest().headers['x-role'] === role;
  }
}

/** A third party's decorator, which logs the arguments and adds to the result. */
function Audited(log: string[]): MethodDecorator {
  return (_, __, descriptor: PropertyDescriptor) => {
    const method = descriptor.value;
    descriptor.value = async function (...args: unknown[]) {
      log.push(JSON.stringify(args));
      return { ...(await method.apply(this, args)), audit: log.length };
    };
  };
}

const routeDecorators = () => [
  Get('items/:id'),
  UseGuards(RoleGuard),
  SetMetadata('role', 'admin'),
  ApiOperation({ summary: 'One item' }),
  ApiOkResponse({ description: 'The item' }),
];

/** @param decorators Innermost first. */
function controller(decorators: MethodDecorator[]) {
  let loads = 0;
  @Controller()
  class Base {
    @applyDecorators(...decorators)
    async item(@Param('id') id: string, @Query('locale') _locale?: string) {
      return { id, load: ++loads };
    }
  }
  @Controller()
  class Shop extends Base {}
  return Shop;
}

describe.each(PLATFORMS)('on %s', (platform) => {
  async function observe(decorators: MethodDecorator[]) {
    const { app, get } = await serve(platform, { controllers: [controller(decorators)] });
    const admin = { 'x-role': 'admin' };
    await get('/items/1', admin);
    return {
      second: (await get('/items/1', admin)).json,
      stranger: (await get('/items/1')).status,
      document: SwaggerModule.createDocument(app, new DocumentBuilder().build()),
    };
  }

  it.each([0, 1, 2, 3, 4, 5])(
    '@Cached after %i other decorators leaves the route, its guard and its OpenAPI document alone',
    async (position) => {
      const { document } = await observe(routeDecorators());
      expect(document.paths['/items/{id}']?.get?.parameters).toHaveLength(2);
      expect(await observe(routeDecorators().toSpliced(position, 0, Cached()))).toEqual({
        second: { id: '1', load: 1 },
        stranger: 403,
        document,
      });
    },
  );

  it('a wrapper outside @Cached sees every call and its value, and no credentials', async () => {
    const log: string[] = [];
    const controllers = [controller([Cached(), Audited(log), Get(':id')])];
    const { get } = await serve(platform, { controllers });
    await get('/1', { authorization: 'secret' });
    expect((await get('/1', { authorization: 'secret' })).json).toEqual({
      id: '1',
      load: 1,
      audit: 2,
    });
    expect(log.join()).not.toContain('secret');
  });

  it('a wrapper inside @Cached sees the misses, with their own arguments', async () => {
    const log: string[] = [];
    const controllers = [controller([Audited(log), Cached(), Get(':id')])];
    const { get } = await serve(platform, { controllers });
    await get('/1?locale=de');
    expect((await get('/1?locale=de')).json).toEqual({ id: '1', load: 1, audit: 1 });
    expect(log).toEqual(['["1","de"]']);
  });

  it.each([
    ['outside', () => [Cached(), Locked()]],
    ['inside', () => [Locked(), Cached()]],
  ])('@Locked works %s @Cached', async (_, decorators) => {
    const controllers = [controller([...decorators(), Get(':id')])];
    const { get } = await serve(platform, { controllers });
    await get('/1');
    expect((await get('/1')).json).toEqual({ id: '1', load: 1 });
  });

  it('two apps can serve one controller class', async () => {
    const controllers = [controller([Cached(), Get(':id')])];
    const apps = [await serve(platform, { controllers }), await serve(platform, { controllers })];
    const loads = [];
    for (const { get } of [...apps, ...apps])
      loads.push((await get('/1', { host: 'a' })).json.load);
    expect(loads).toEqual([1, 2, 1, 2]);
  });
});

it('stacked writers all apply, around a third party’s wrapper', async () => {
  class Shop {
    loads = 0;
    @Cached({ name: 'a' })
    async a() {
      return ++this.loads;
    }
    @Cached({ name: 'b' })
    async b() {
      return ++this.loads;
    }
    @Invalidate({ name: 'a', all: true })
    @Audited([])
    @Invalidate({ name: 'b', all: true })
    async update() {
      return { done: true };
    }
  }
  const shop = await provide(Shop);
  const both = async () => [await shop.a(), await shop.b()];
  expect([await both(), await both()].flat()).toEqual([1, 2, 1, 2]);
  expect(await shop.update()).toEqual({ done: true, audit: 1 });
  expect(await both()).toEqual([3, 4]);
});
