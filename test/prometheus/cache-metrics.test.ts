import { CacheMetricsModule } from 'nestjs-breakwater/prometheus';
import { register, Registry } from 'prom-client';
import { expect, it } from 'vitest';
import type { Monitor } from '../../lib/engine/monitor.js';
import { CACHE_MONITOR } from '../../lib/nest/tokens.js';
import { instance } from '../observe/setup.js';

it('exports reads, loads and locks, and never a key or a resource', async () => {
  const imports = [CacheMetricsModule.forRoot()];
  const { cache } = await instance({ leases: { membership: '1h' } }, { imports });
  const read = () => cache.getOrLoad('product', 'secret-key', () => 'lamp');
  for (let i = 0; i < 100; i++) await read();
  await cache.withLock('secret-resource', () => 1);

  const text = await register.metrics();
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      '# TYPE breakwater_reads_total counter',
      'breakwater_reads_total{cache="product",outcome="memory"} 99',
      'breakwater_reads_total{cache="product",outcome="miss"} 1',
      'breakwater_load_duration_seconds_count{cache="product"} 1',
      'breakwater_lock_wait_seconds_count{acquired="true"} 1',
      '# TYPE breakwater_memory_entries gauge',
      'breakwater_memory_entries 1',
      'breakwater_breaker_open 0',
    ]),
  );
  expect(text).not.toContain('secret');
  await read();
  expect(await register.metrics()).toContain('{cache="product",outcome="memory"} 100\n');
});

it('uses the given registry and prefix, and leaves it as it was found', async () => {
  const registry = new Registry();
  const metrics = CacheMetricsModule.forRootAsync({
    useFactory: () => ({ registry, prefix: 'c_' }),
  });
  const { app } = await instance({}, { imports: [metrics] });
  expect(await registry.metrics()).not.toMatch(/^c_cdc_lag_seconds/m);
  app.get<Monitor>(CACHE_MONITOR).gauge('cdcLagMs', () => 1500);
  expect(await registry.metrics()).toContain('\nc_cdc_lag_seconds 1.5\n');
  expect(register.getMetricsAsArray()).toEqual([]);
  await app.close();
  expect(registry.getMetricsAsArray()).toEqual([]);
});

it('refuses a prefix that no metric can have', async () => {
  const imports = [CacheMetricsModule.forRoot({ prefix: 'my-app' })];
  await expect(instance({}, { imports })).rejects.toThrow('`prefix` must be letters, digits');
});
