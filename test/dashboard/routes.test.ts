import { connect } from 'node:net';
import { Injectable, Module, VersioningType, type ExecutionContext } from '@nestjs/common';
import { CacheService } from 'nestjs-breakwater';
import { CacheDashboardModule, LoopbackGuard } from 'nestjs-breakwater/dashboard';
import { map } from 'rxjs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import type { Monitor } from '../../lib/engine/monitor.js';
import { CACHE_MONITOR } from '../../lib/nest/tokens.js';
import { PLATFORMS, serve } from '../nest/app.js';

const OWN_PAGE = { 'sec-fetch-site': 'same-origin' };

it.each([
  [undefined, '`guard` is required'],
  [{ guard: undefined }, '`guard` must be a guard'],
  [{ guard: [] }, '`guard` must be a guard'],
  [{ guard: () => false }, '`guard` must be a guard'],
  [{ guard: [LoopbackGuard, class {}] }, '`guard` must be a guard'],
  [{ guard: LoopbackGuard, path: '/' }, '`path` must be a path'],
])('refuses to mount with %o', (options, message) => {
  expect(() => CacheDashboardModule.forRoot(options as any)).toThrow(message);
});

it.each([
  ['::1', '[::1]:3000', true],
  ['::ffff:127.0.0.1', 'LOCALHOST', true],
  ['192.0.2.1', 'localhost', false],
  ['::1:2', 'localhost', false],
  [undefined, 'localhost', false],
  ['127.0.0.1', '127.0.0.1.example.com', false],
])('LoopbackGuard judges a caller at %s who asks for %s', (remoteAddress, host, admitted) => {
  const getRequest = () => ({ socket: { remoteAddress }, headers: { host } });
  const context = { switchToHttp: () => ({ getRequest }) } as ExecutionContext;
  expect(new LoopbackGuard().canActivate(context)).toBe(admitted);
});

describe.each(PLATFORMS)('on %s', (platform) => {
  async function dashboard(caching = {}) {
    const imports = [CacheDashboardModule.forRoot({ guard: LoopbackGuard })];
    const server = await serve(platform, { imports, caching });
    let loads = 0;
    const cache = server.app.get(CacheService);
    const read = (key: number) => cache.getOrLoad('product', key, async () => `secret ${++loads}`);
    const post = (route: string, body: unknown, headers: Record<string, string> = OWN_PAGE) =>
      server.send('POST', `/breakwater/${route}`, body, headers);
    return { ...server, read, post };
  }

  it('is off unless it is imported', async () => {
    expect((await (await serve(platform, {})).get('/breakwater')).status).toBe(404);
  });

  it('puts every route behind a guard that injects, whatever else the app sets up', async () => {
    @Injectable()
    class Admins {
      readonly token = 'open';
    }
    @Module({ providers: [Admins], exports: [Admins] })
    class AdminsModule {}
    @Injectable()
    class AdminGuard {
      constructor(private readonly admins: Admins) {}
      canActivate(context: ExecutionContext) {
        return context.switchToHttp().getRequest().headers.cookie === this.admins.token;
      }
    }
    const options = { guard: [LoopbackGuard, AdminGuard], path: '/ops/', imports: [AdminsModule] };
    const { get, send } = await serve(platform, {
      imports: [CacheDashboardModule.forRoot(options)],
      setUp: (app) =>
        app
          .setGlobalPrefix('api')
          .enableVersioning({ type: VersioningType.URI, defaultVersion: '1' })
          .useGlobalInterceptors({
            intercept: (_, next) => next.handle().pipe(map((data) => ({ data }))),
          }),
    });
    const visit = (cookie: string) =>
      Promise.all([
        get('/api/ops', { cookie }),
        get('/api/ops/stats', { cookie }),
        ...['explain', 'invalidate'].map((route) =>
          send('POST', `/api/ops/${route}`, { name: 'a', key: '1' }, { ...OWN_PAGE, cookie }),
        ),
      ]);
    expect((await visit('shut')).map(({ status }) => status)).toEqual([403, 403, 403, 403]);
    expect(await visit('open')).toMatchObject([
      { status: 200, text: expect.stringMatching(/^<!doctype html>/) },
      { status: 200, headers: { 'cache-control': 'no-store' }, json: { instances: [{}] } },
      { status: 200, json: [{ state: 'missing' }] },
      { status: 200, json: { invalidated: { name: 'a', key: '1' } } },
    ]);
  });

  it('does not take a proxied request for a local one', async () => {
    const { get } = await dashboard();
    expect((await get('/breakwater')).status).toBe(200);
    expect((await get('/breakwater', { 'x-forwarded-for': '192.0.2.1' })).status).toBe(403);
    expect((await get('/breakwater', { host: 'shop.example' })).status).toBe(403);
  });

  it('takes HTTP/1.0 for a proxy', async () => {
    const { app } = await dashboard();
    const { host, hostname, port } = new URL(await app.getUrl());
    const socket = connect(Number(port), hostname);
    socket.write(`GET /breakwater HTTP/1.0\r\nHost: ${host}\r\n\r\n`);
    expect((await socket.toArray()).join('')).toMatch(/^HTTP\S+ 403 [^]*a guard of your own/);
  });

  it('admits no local request in production', async () => {
    const { get } = await dashboard();
    vi.stubEnv('NODE_ENV', 'production');
    onTestFinished(() => void vi.unstubAllEnvs());
    const { status, text } = await get('/breakwater');
    expect([status, text]).toEqual([403, expect.stringContaining('a guard of your own')]);
  });

  it('changes nothing except for a POST from its own origin', async () => {
    const { get, post, read } = await dashboard();
    const order = { name: 'product', key: '1' };
    await read(1);
    for (const headers of [
      {},
      { origin: 'null' },
      { host: 'localhost:1', origin: 'http://localhost:2' },
      { 'sec-fetch-site': 'same-site' },
      { 'sec-fetch-site': 'cross-site', host: 'localhost', origin: 'http://localhost' },
    ] as Record<string, string>[]) {
      expect((await post('invalidate', order, headers)).status).toBe(403);
    }
    expect((await get('/breakwater/invalidate?name=product&key=1', OWN_PAGE)).status).toBe(404);
    expect(await read(1)).toBe('secret 1');
    await post('invalidate', order, { host: 'localhost:1', origin: 'http://localhost:1' });
    expect(await read(1)).toBe('secret 2');
  });

  it('drops a whole cache only when told to', async () => {
    const { post, read } = await dashboard();
    await read(1);
    for (const [body, message] of [
      [{ name: 'product' }, 'give `key` or `all`'],
      [{ name: 'product', key: '1', all: true }, 'give `key` or `all`'],
      [{ name: 'product', key: 1 }, '`key` must be text'],
      [{ name: ' ', all: true }, '`name` must be a name'],
      [undefined, 'must be an object'],
    ] as const) {
      const { status, json } = await post('invalidate', body);
      expect([status, json.message]).toEqual([400, expect.stringContaining(message)]);
    }
    await post('invalidate', { name: 'product', key: '2' });
    expect(await read(1)).toBe('secret 1');
    await post('invalidate', { name: 'product', all: true });
    expect(await read(1)).toBe('secret 2');
  });

  it("keeps a dropped key uncached for the module's `settle`", async () => {
    const { post, read } = await dashboard({ settle: '5m' });
    await post('invalidate', { name: 'product', key: '1' });
    expect([await read(1), await read(1)]).toEqual(['secret 1', 'secret 2']);
  });

  it('traces and counts an invalidation as a write', async () => {
    const { app, post } = await dashboard();
    const spans: string[] = [];
    app.get<Monitor>(CACHE_MONITOR).tracer = (operation, cache, work) => {
      spans.push(`${operation} ${cache}`);
      return work();
    };
    await post('invalidate', { name: 'product', key: '1' });
    expect([spans, app.get(CacheService).stats().writes]).toEqual([['write product'], 1]);
  });

  it('never sends a cached value', async () => {
    const { get, post, read } = await dashboard();
    for (let i = 0; i < 50; i++) await read(1);
    const stats = await get('/breakwater/stats');
    const explained = await post('explain', { name: 'product', key: '1' });
    expect([stats.json.total.hits, explained.json[0].state]).toEqual([49, 'fresh']);
    expect(stats.text + explained.text).not.toContain('secret');
  });
});
