import cookies from '@fastify/cookie';
import {
  ClassSerializerInterceptor,
  Controller,
  Get,
  Header,
  Headers,
  HttpCode,
  Param,
  Redirect,
  Req,
  Res,
  Session,
  StreamableFile,
  UseInterceptors,
  type INestApplication,
  type NestInterceptor,
} from '@nestjs/common';
import { APP_INTERCEPTOR } from '@nestjs/core';
import { RouteSchema } from '@nestjs/platform-fastify';
import { Exclude, Type } from 'class-transformer';
import { Cached } from 'nestjs-breakwater';
import { Readable } from 'node:stream';
import { map } from 'rxjs';
import { beforeEach, describe, expect, it } from 'vitest';
import { gate, PLATFORMS, serve, type Platform } from './app.js';

let loads: number;
let serialised: number;
let slow: Promise<void> | undefined;
beforeEach(() => {
  [loads, serialised, slow] = [0, 0, undefined];
});

class Counted {
  toJSON() {
    serialised++;
    return 'counted';
  }
}

class Account {
  name = 'ann';
  @Exclude() password = 'secret';
}

class Team {
  @Type(() => Account) members = [new Account()];
  @Exclude() key = 'secret';
}

const VALUES: Record<string, unknown> = {
  object: { at: new Date(0), text: 'é😀<b>', none: undefined },
  list: [],
  text: 'hello',
  empty: '',
  zero: 0,
  no: false,
  null: null,
  undefined: undefined,
  bytes: Buffer.from('abc'),
};

const EFFECTS: Record<string, (response: any) => void> = {
  status: (response) => response.status(202),
  header: (response) => response.header('x-total', '5'),
  cookie: (response) => response.header('set-cookie', 'id=1'),
  raw: (response) => (response.raw ?? response).setHeader('x-total', '5'),
  plugin: (response) => response.setCookie('id', '1'),
  nothing: () => undefined,
};

/** Stamps each response with a number of its own. */
function stamping(): NestInterceptor {
  let stamp = 0;
  return {
    intercept: (_, next) => next.handle().pipe(map((body) => ({ ...body, stamp: ++stamp }))),
  };
}

@Controller()
class Shop {
  @Get('cached/:kind')
  @Cached()
  async cached(@Param('kind') kind: string) {
    return VALUES[kind];
  }

  @Get('uncached/:kind')
  async uncached(@Param('kind') kind: string) {
    return VALUES[kind];
  }

  @Get('item')
  @Cached({ ttl: '100s', jitter: 0 })
  async item() {
    return { load: ++loads, part: new Counted() };
  }

  @Get('stamped')
  @UseInterceptors(stamping())
  @Cached()
  async stamped() {
    return { load: ++loads };
  }

  @Get('team')
  @UseInterceptors(ClassSerializerInterceptor)
  @Cached()
  async team() {
    loads++;
    return new Team();
  }

  @Get('effect/:kind')
  @Cached()
  async effect(@Param('kind') kind: string, @Res({ passthrough: true }) response: unknown) {
    const load = ++loads;
    await slow;
    EFFECTS[kind]!(response);
    return { load };
  }

  @Get('visits')
  @Cached({ public: true })
  async visits(@Session() session: { visits?: number }) {
    session.visits = 1;
    return { load: ++loads };
  }

  @Get('file')
  @Cached()
  async file() {
    const load = ++loads;
    await slow;
    return new StreamableFile(Readable.from([Buffer.from(`file ${load}`)]));
  }

  @Get('declared')
  @HttpCode(203)
  @Header('content-type', 'application/hal+json')
  @Cached()
  async declared() {
    return { load: ++loads };
  }

  @Get('moved')
  @Redirect('/nowhere')
  @Cached()
  async moved() {
    return { url: `/item?${++loads}` };
  }
}

const open = (platform: Platform, setUp?: (app: INestApplication) => unknown) =>
  serve(platform, { controllers: [Shop], setUp });
const serverOf = (app: INestApplication) => app.getHttpAdapter().getInstance();

describe.each(PLATFORMS)('on %s', (platform) => {
  it('a miss and a hit send what an uncached route sends', async () => {
    const { get } = await open(platform);
    const sent = async (path: string) => {
      const { status, text, headers } = await get(path);
      const etag = platform === 'express' ? headers.etag : undefined;
      return { status, text, type: headers['content-type'], etag };
    };
    for (const kind of Object.keys(VALUES)) {
      const expected = await sent(`/uncached/${kind}`);
      expect([await sent(`/cached/${kind}`), await sent(`/cached/${kind}`)], kind).toEqual([
        expected,
        expected,
      ]);
    }
  });

  it('Cache-Status tells a miss from a hit', async () => {
    const { get } = await open(platform);
    const [miss, hit] = [await get('/item'), await get('/item')];
    expect(miss.headers['cache-status']).toMatch(/^breakwater; fwd=miss; stored; ttl=\d+$/);
    expect(hit.headers['cache-status']).toMatch(/^breakwater; hit; detail=memory; ttl=\d+$/);
    expect(hit.headers['cache-control']).toBeUndefined();
  });

  it('hits send stored bytes', async () => {
    const { get } = await open(platform);
    await get('/item');
    await get('/item');
    const before = serialised;
    expect((await get('/item')).json).toEqual({ load: 1, part: 'counted' });
    expect(serialised).toBe(before);
  });

  it.each(['/item', '/team', '/cached/text'])('%s answers 304 to its own ETag', async (path) => {
    const { get, send } = await open(platform);
    const etag = (await get(path)).headers.etag!;
    const matching = { 'if-none-match': `"other", ${etag}` };
    expect(await get(path, matching)).toMatchObject({ status: 304, text: '', headers: { etag } });
    expect(await send('HEAD', path, undefined, matching)).toMatchObject({ status: 304 });
    expect(await get(path, { 'if-none-match': '"other"' })).toMatchObject({ status: 200 });
  });

  it('the ETag follows what an interceptor makes of the value', async () => {
    const { get } = await open(platform);
    const first = await get('/stamped');
    const { status, json } = await get('/stamped', { 'if-none-match': first.headers.etag! });
    expect([status, json]).toEqual([200, { load: 1, stamp: first.json.stamp + 1 }]);
  });

  it.each([
    ['useGlobalInterceptors', { setUp: (app: any) => app.useGlobalInterceptors(stamping()) }],
    ['APP_INTERCEPTOR', { providers: [{ provide: APP_INTERCEPTOR, useFactory: stamping }] }],
  ])('an interceptor from %s gets the value on every hit', async (_, options) => {
    const { get } = await serve(platform, { controllers: [Shop], ...options });
    await get('/item');
    expect((await get('/item')).json).toEqual({ load: 1, part: 'counted', stamp: 2 });
  });

  it('an interceptor of the class gets the value on every hit', async () => {
    @UseInterceptors(stamping())
    class Stamped extends Shop {}
    const { get } = await serve(platform, { controllers: [Stamped] });
    await get('/item');
    expect((await get('/item')).json).toEqual({ load: 1, part: 'counted', stamp: 2 });
  });

  it('an excluded field never appears', async () => {
    const { get } = await open(platform);
    const texts = [await get('/team'), await get('/team'), await get('/team')].map((r) => r.text);
    expect(texts).toEqual(Array(3).fill('{"members":[{"name":"ann"}]}'));
    expect(loads).toBe(1);
  });

  it.each([
    ['status', { status: 202 }],
    ['header', { headers: { 'x-total': '5' } }],
    ['raw', { headers: { 'x-total': '5' } }],
    ['cookie', { headers: { 'set-cookie': ['id=1'] } }],
  ])('a handler that sets a %s runs for every request, also at once', async (kind, expected) => {
    const { open: release, opened } = gate();
    slow = opened;
    let arrived = 0;
    const { get } = await open(platform, (app) =>
      app.useGlobalPipes({ transform: (value) => (arrived++, value) }),
    );
    const pending = [get(`/effect/${kind}`), get(`/effect/${kind}`)];
    await expect.poll(() => arrived).toBe(2);
    release();

    const answers = [...(await Promise.all(pending)), await get(`/effect/${kind}`)];
    expect(answers).toMatchObject([expected, expected, expected]);
    expect(answers.map(({ json }) => json.load).sort()).toEqual([1, 2, 3]);
  });

  it('a handler that takes the response and leaves it alone is cached', async () => {
    const { get } = await open(platform);
    await get('/effect/nothing');
    expect((await get('/effect/nothing')).json).toEqual({ load: 1 });
  });

  it('a handler that changes the session runs for every request', async () => {
    const { get } = await open(platform, (app) =>
      app.useGlobalGuards({
        canActivate: (context) => !!(context.switchToHttp().getRequest().session = {}),
      }),
    );
    await get('/visits');
    expect((await get('/visits')).json).toEqual({ load: 2 });
  });

  it('a file is neither stored nor shared', async () => {
    const { open: release, opened } = gate();
    slow = opened;
    let arrived = 0;
    const { get } = await open(platform, (app) =>
      app.useGlobalGuards({ canActivate: () => ++arrived > 0 }),
    );
    const pending = [get('/file'), get('/file')];
    await expect.poll(() => arrived).toBe(2);
    release();
    const answers = [...(await Promise.all(pending)), await get('/file')];
    expect(answers.map(({ text }) => text).sort()).toEqual(['file 1', 'file 2', 'file 3']);
  });

  it('a declared status, header or redirect applies to hits', async () => {
    const { get } = await open(platform);
    await get('/declared');
    expect(await get('/declared')).toMatchObject({
      status: 203,
      json: { load: 1 },
      headers: { 'content-type': expect.stringContaining('application/hal+json') },
    });
    await get('/moved');
    expect(await get('/moved')).toMatchObject({ status: 302, headers: { location: '/item?2' } });
  });

  describe('Cache-Control', () => {
    const lasting = { ttl: '100s', jitter: 0 };
    @Controller()
    class Pages {
      @Get('own')
      @Cached({ ...lasting, cacheControl: true })
      async own() {
        return {};
      }

      @Get('shared/:id')
      @Cached({ ...lasting, cacheControl: '10s', public: true })
      async shared(@Param('id') id: string) {
        if (id === 'broken') throw new Error('Broken');
        return {};
      }

      @Get('translated')
      @Cached({ ...lasting, cacheControl: '10s', public: true })
      async translated(@Headers('accept-language') _language: string) {
        return {};
      }

      @Get('varied')
      @Cached({ ...lasting, cacheControl: '10s', public: true, vary: (r) => r.headers['x-team'] })
      async varied(@Req() _request: { headers: Record<string, string> }) {
        return {};
      }

      @Get('unstored')
      @Cached({ cacheControl: '10s', public: true, unless: () => true })
      async unstored() {
        return {};
      }
    }
    const headersOf = async (path: string, scope?: () => string) => {
      const { get } = await serve(platform, { controllers: [Pages], caching: { scope } });
      return (await get(path)).headers;
    };

    it('is private by default, for as long as the entry is fresh', async () => {
      expect(await headersOf('/own')).toMatchObject({
        'cache-control': expect.stringMatching(/^private, max-age=(100|[4-9]\d)$/),
        vary: 'Authorization, Cookie, X-Api-Key',
      });
    });

    it.each([
      ['/shared/1', 'public, max-age=10'],
      ['/translated', 'private, max-age=10'],
      ['/varied', 'private, max-age=10'],
      ['/unstored', 'no-store'],
      ['/shared/broken', undefined],
    ])('of the public route %s is %s', async (path, expected) => {
      expect((await headersOf(path))['cache-control']).toBe(expected);
    });

    it('is private for an ambient tenant', async () => {
      expect((await headersOf('/shared/1', () => 'a'))['cache-control']).toMatch(/^private/);
    });
  });
});

describe('on Express', () => {
  it('json settings apply to hits', async () => {
    const { get } = await open('express', (app) => serverOf(app).set('json escape', true));
    await get('/cached/object');
    expect((await get('/cached/object')).text).toContain('\\u003cb');
  });

  it('no ETag is sent where the app turned them off', async () => {
    const { get } = await open('express', (app) => serverOf(app).set('etag', false));
    expect((await get('/item')).headers.etag).toBeUndefined();
  });

  it('middleware that replaces `json` gets the value on every hit', async () => {
    const { get } = await open('express', (app) =>
      app.use((request: any, response: any, next: () => void) => {
        const json = response.json.bind(response);
        if (request.query.wrap) response.json = (data: unknown) => json({ data });
        next();
      }),
    );
    await get('/item');
    expect((await get('/item?wrap=1')).json).toEqual({ data: { load: 1, part: 'counted' } });
  });
});

describe('on Fastify', () => {
  it('a cookie that @fastify/cookie holds back until sending is set on every request', async () => {
    const { get } = await open('fastify', (app) => serverOf(app).register(cookies));
    await get('/effect/plugin');
    expect((await get('/effect/plugin')).headers['set-cookie']).toEqual([
      expect.stringMatching(/^id=1/),
    ]);
  });

  it('a response schema applies to hits', async () => {
    @Controller()
    class Accounts {
      @Get()
      @RouteSchema({ response: { 200: { properties: { name: { type: 'string' } } } } })
      @Cached()
      async account() {
        return { name: 'ann', password: 'secret' };
      }
    }
    const { get } = await serve('fastify', { controllers: [Accounts] });
    expect([(await get('/')).text, (await get('/')).text]).toEqual(Array(2).fill('{"name":"ann"}'));
  });

  it('a preSerialization hook gets the value on every hit', async () => {
    const { get } = await open('fastify', (app) =>
      serverOf(app).addHook('preSerialization', async (_: any, __: any, data: unknown) => ({
        data,
      })),
    );
    await get('/item');
    expect((await get('/item')).json).toEqual({ data: { load: 1, part: 'counted' } });
  });

  it('one request’s own serializer gets the value, and no other request its bytes', async () => {
    const { get } = await open('fastify', (app) =>
      serverOf(app).addHook('onRequest', async (request: any, reply: any) => {
        if (request.query.short) reply.serializer(({ load }: any) => `load ${load}`);
      }),
    );
    const answers = [await get('/item?short=1'), await get('/item'), await get('/item?short=1')];
    expect(answers.map(({ text }) => text)).toEqual([
      'load 1',
      '{"load":1,"part":"counted"}',
      'load 1',
    ]);
  });
});
