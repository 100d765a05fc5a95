import { Controller, Get, Inject, Query } from '@nestjs/common';
import { HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { CacheHealthIndicator, type CacheHealthOptions } from 'nestjs-breakwater/terminus';
import { expect, it, onTestFinished } from 'vitest';
import type { Monitor } from '../../lib/engine/monitor.js';
import { CACHE_MONITOR } from '../../lib/nest/tokens.js';
import { serve, type AppOptions } from '../nest/app.js';
import { startRedis } from '../support/servers/index.js';

@Controller()
class HealthController {
  constructor(
    @Inject(HealthCheckService) private readonly health: HealthCheckService,
    @Inject(CacheHealthIndicator) private readonly cache: CacheHealthIndicator,
  ) {}

  @Get()
  check(@Query() options: CacheHealthOptions) {
    return this.health.check([() => this.cache.isHealthy('cache', { ...options })]);
  }
}

const start = (caching?: AppOptions['caching']) =>
  serve('express', {
    caching,
    imports: [TerminusModule],
    controllers: [HealthController],
    providers: [CacheHealthIndicator],
  });

it('is down while Redis is silent only if the cache is required', async () => {
  const redis = await startRedis({ password: 'secret' });
  onTestFinished(() => redis.stop());
  const { get } = await start({ redis: redis.url, prefix: 'shop' });
  const healthy = { status: 200, json: { info: { cache: { status: 'up', breaker: 'closed' } } } };
  await expect.poll(() => get('/')).toMatchObject(healthy);

  redis.freeze();
  const down = await get('/?required=true');
  expect(down).toMatchObject({ status: 503, json: { error: { cache: { breaker: 'open' } } } });
  expect(down.text).not.toMatch(/secret|127\.0\.0\.1/);
  expect(await get('/')).toMatchObject({
    status: 200,
    json: { info: { cache: { message: 'Redis is unavailable' } } },
  });

  redis.thaw();
  await expect.poll(() => get('/')).toMatchObject(healthy);
});

it('is down when change capture is further behind than allowed', async () => {
  const { app, get } = await start();
  app.get<Monitor>(CACHE_MONITOR).gauge('cdcLagMs', () => 5000);
  expect((await get('/?required=true&maxCdcLag=10s')).status).toBe(200);
  expect((await get('/?required=true&maxCdcLag=2s')).json.error.cache).toMatchObject({
    cdcLagMs: 5000,
  });
});
