import {
  Controller,
  createParamDecorator,
  Get,
  Headers,
  HostParam,
  Inject,
  NotFoundException,
  Param,
  ParseIntPipe,
  Post,
  Query,
  Req,
  UseGuards,
  type ExecutionContext,
} from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { Cached, Invalidate } from 'nestjs-breakwater';
import { defer, Observable, of } from 'rxjs';
import { beforeEach, describe, expect, it } from 'vitest';
import { gate, PLATFORMS, serve } from './app.js';

let loads: number;
let stock: number;
let guarded: number;
let subscribed: number;
let slow: Promise<void> | undefined;
beforeEach(() => {
  [loads, stock, guarded, subscribed, slow] = [0, 0, 0, 0, undefined];
});

const requestOf = (context: ExecutionContext) => context.switchToHttp().getRequest();
const Tenant = createParamDecorator((_, context) => requestOf(context).headers['x-tenant']);

/** Signs a caller in by a header that is no part of the default identity. */
const session = {
  canActivate(context: ExecutionContext) {
    guarded++;
    const request = requestOf(context);
    const name = request.headers['x-user'];
    if (name) request.user = name === 'odd' ? { name, greet() {} } : { name };
    return request.headers['x-banned'] === undefined;
  },
};

@Controller()
@UseGuards(session)
class Shop {
  @Get('items/:id')
  @Cached({ name: 'item' })
  async item(@Param('id', ParseIntPipe) id: number) {
    loads++;
    if (id === 404) throw new NotFoundException('No such item');
    return { id, stock };
  }

  @Get('search')
  @Cached()
  async search(@Query() query: object, @Headers('accept-language') _language?: string) {
    return { query, load: ++loads };
  }

  @Get('me')
  @Cached()
  async me() {
    const load = ++loads;
    await slow;
    return { load };
  }

  @Get('home')
  @Cached({ public: true })
  async home() {
    return { load: ++loads };
  }

  @Get('team')
  @Cached({ identity: (request) => request.headers['x-team'] })
  async team() {
    return { load: ++loads };
  }

  @Get('tenant')
  @Cached({ public: true })
  async tenant(@Tenant() tenant: string) {
    return { tenant, load: ++loads };
  }

  @Get('raw/:id')
  @Cached({ public: true })
  async raw(@Req() request: { params: { id: string } }) {
    return { id: request.params.id, load: ++loads };
  }

  @Get('observable')
  @Cached()
  observable(): Observable<{ load: number }> {
    return defer(() => of({ load: 0 }, { load: ++loads }));
  }

  @Get('plain')
  @Cached({ route: true })
  plain() {
    return { load: ++loads };
  }

  @Post('items/:id/promise')
  @Invalidate({ name: 'item', key: (id) => id })
  async restock(@Param('id') _id: string) {
    return { stock: ++stock };
  }

  @Post('items/:id/observable')
  @Invalidate({ name: 'item', key: (id) => id })
  restockLater(@Param('id') _id: string): Observable<{ stock: number }> {
    return defer(async () => {
      subscribed++;
      await slow;
      return { stock: ++stock };
    });
  }

  @Post('items/:id/plain')
  @Invalidate({ name: 'item', key: (id) => id, route: true })
  restockNow(@Param('id') _id: string) {
    return { stock: ++stock };
  }
}

describe.each(PLATFORMS)('a cached route on %s', (platform) => {
  const open = () => serve(platform, { controllers: [Shop] });

  /** Which load answered each request. */
  async function loadsOf(...requests: [path: string, headers?: Record<string, string>][]) {
    const { get } = await open();
    const seen = [];
    for (const request of requests) seen.push((await get(...request)).json.load);
    return seen;
  }

  it('is keyed by its arguments, after the pipes', async () => {
    const { get } = await open();
    const answers = [await get('/items/7'), await get('/items/007?utm=x'), await get('/items/8')];
    expect(answers.map(({ json }) => json.id)).toEqual([7, 7, 8]);
    expect(loads).toBe(2);
    expect((await get('/items/seven')).status).toBe(400);
  });

  it('ignores the order of a query, and no argument', async () => {
    expect(
      await loadsOf(
        ['/search?a=1&b=2'],
        ['/search?b=2&a=1'],
        ['/search?a=2&b=1'],
        ['/search?a=1&b=2', { 'accept-language': 'de' }],
      ),
    ).toEqual([1, 1, 2, 3]);
  });

  it.each(['authorization', 'cookie', 'x-api-key', 'host', 'x-forwarded-host', 'x-user'])(
    'gives two callers who differ in %s, and an anonymous one, their own answers',
    async (header) => {
      const callers = [{ [header]: 'ann' }, { [header]: 'bob' }, {}];
      const requests = [...callers, ...callers].map((headers) => ['/me', headers] as const);
      expect(await loadsOf(...(requests as any))).toEqual([1, 2, 3, 1, 2, 3]);
    },
  );

  it('shares a load in flight among one caller’s requests only', async () => {
    const { get } = await open();
    const { open: release, opened } = gate();
    slow = opened;
    const callers: Record<string, string>[] = [{ 'x-user': 'ann' }, { 'x-user': 'bob' }, {}];
    const pending = [...callers, ...callers].map((headers) => get('/me', headers));
    await expect.poll(() => guarded).toBe(6);
    release();

    const seen = (await Promise.all(pending)).map(({ json }) => json.load);
    expect(seen.slice(3)).toEqual(seen.slice(0, 3));
    expect(new Set(seen).size).toBe(3);
  });

  it('runs its guards on a hit', async () => {
    const { get } = await open();
    await get('/home');
    expect((await get('/home', { 'x-banned': '1' })).status).toBe(403);
  });

  it('is shared by all callers of one host if it is public', async () => {
    expect(
      await loadsOf(
        ['/home', { authorization: 'ann', 'x-user': 'ann' }],
        ['/home'],
        ['/home', { host: 'other.test' }],
      ),
    ).toEqual([1, 1, 2]);
  });

  it('goes by `identity` alone, and bypasses the cache where that gives nothing', async () => {
    expect(
      await loadsOf(
        ['/team', { 'x-team': 'red', cookie: 'ann' }],
        ['/team', { 'x-team': 'red', cookie: 'bob' }],
        ['/team', { 'x-team': 'blue' }],
        ['/team'],
        ['/team'],
      ),
    ).toEqual([1, 1, 2, 3, 4]);
  });

  it('answers a user who cannot be hashed uncached, with one warning', async () => {
    const { get, logs } = await open();
    await get('/me', { 'x-user': 'odd' });
    const { json, headers } = await get('/me', { 'x-user': 'odd' });
    expect([json.load, headers['cache-status']]).toEqual([2, 'breakwater; fwd=bypass']);
    expect(logs.filter((line) => /Shop\.me: .*`identity`/.test(line))).toHaveLength(1);
  });

  it('keys by what a custom parameter decorator gives', async () => {
    const [a, b] = [{ 'x-tenant': 'a' }, { 'x-tenant': 'b' }];
    expect(await loadsOf(['/tenant', a], ['/tenant', b], ['/tenant', a])).toEqual([1, 2, 1]);
  });

  it('keys by the URL where the handler reads it from the request', async () => {
    expect(
      await loadsOf(['/raw/1?a=1&b=2'], ['/raw/2?a=1&b=2'], ['/raw/1?b=2&a=1'], ['/raw/1']),
    ).toEqual([1, 2, 1, 3]);
  });

  it('keys by the URL in a request-scoped controller', async () => {
    @Controller()
    class Scoped {
      constructor(@Inject(REQUEST) private readonly request: { params: { id: string } }) {}
      @Get(':id')
      @Cached({ public: true })
      async item() {
        return `${this.request.params.id}:${++loads}`;
      }
    }
    const { get } = await serve(platform, { controllers: [Scoped] });
    const answers = [await get('/a'), await get('/b'), await get('/a')];
    expect(answers.map(({ text }) => text)).toEqual(['a:1', 'b:2', 'a:1']);
  });

  it('leaves host parameters as they are, and shows pipes no extra argument', async () => {
    @Controller({ host: ':account.test' })
    class Accounts {
      @Get(':id')
      @Cached()
      async name(@HostParam() host: object, @Param('id') _id: string, ...rest: unknown[]) {
        return { keys: Reflect.ownKeys(host).map(String), rest: rest.length, load: ++loads };
      }
    }
    const piped: unknown[] = [];
    const { get } = await serve(platform, {
      controllers: [Accounts],
      setUp: (app) => app.useGlobalPipes({ transform: (value) => (piped.push(value), value) }),
    });
    await get('/1', { host: 'ann.test' });
    const { json } = await get('/1', { host: 'ann.test' });
    expect(json).toMatchObject({ keys: ['account'], load: 1 });
    expect(piped).toEqual(['1', '1']);
  });

  it.each(['/observable', '/plain'])('caches %s', async (path) => {
    expect(await loadsOf([path], [path])).toEqual([1, 1]);
  });

  it('caches a 404', async () => {
    const { get } = await open();
    const [miss, hit] = [await get('/items/404'), await get('/items/404')];
    expect([hit.status, hit.text, loads]).toEqual([404, miss.text, 1]);
  });

  it.each(['promise', 'observable', 'plain'])(
    'is dropped for every caller by a route that returns a(n) %s',
    async (kind) => {
      const { get, send } = await open();
      const stocks = async () =>
        [await get('/items/7'), await get('/items/7', { cookie: 'ann' })].map((r) => r.json.stock);
      expect(await stocks()).toEqual([0, 0]);
      expect((await send('POST', `/items/7/${kind}`)).json).toEqual({ stock: 1 });
      expect(await stocks()).toEqual([1, 1]);
    },
  );

  it('stores nothing while a writer’s Observable is still running', async () => {
    const { get, send } = await open();
    const write = gate();
    slow = write.opened;
    const writing = send('POST', '/items/7/observable');
    await expect.poll(() => subscribed).toBe(1);

    expect((await get('/items/7')).json.stock).toBe(0);
    write.open();
    await writing;
    expect((await get('/items/7')).json.stock).toBe(1);
  });

  it('shares nothing with a direct call of its handler', async () => {
    const { app, get } = await open();
    const shop = app.get(Shop);
    const seen = [await shop.me(), (await get('/me')).json, await shop.me()];
    expect(seen).toEqual([{ load: 1 }, { load: 2 }, { load: 3 }]);
    expect(shop.plain()).toEqual({ load: 4 });
  });

  it('is dropped by a direct call of a writer, which still gives an Observable', async () => {
    const { app, get } = await open();
    await get('/items/7');
    await app
      .get(Shop)
      .restockLater('7')
      .forEach(() => undefined);
    expect((await get('/items/7')).json.stock).toBe(1);
  });
});
