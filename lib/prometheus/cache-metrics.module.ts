import { ConfigurableModuleBuilder, type DynamicModule, Module } from '@nestjs/common';
import { CacheService } from '../nest/cache.service.js';
import { CacheMetrics, type CacheMetricsOptions } from './cache-metrics.js';

const CACHE_METRICS_OPTIONS = Symbol.for('nestjs-breakwater:metrics-options');

const { ConfigurableModuleClass } = new ConfigurableModuleBuilder<CacheMetricsOptions>({
  optionsInjectionToken: CACHE_METRICS_OPTIONS,
})
  .setClassMethodName('forRoot')
  .build();

/** Adds the cache's metrics to a prom-client registry. Serving that registry is up to the app. */
@Module({
  providers: [
    {
      provide: CacheMetrics,
      inject: [CacheService, CACHE_METRICS_OPTIONS],
      useFactory: (cache: CacheService, options: CacheMetricsOptions) =>
        new CacheMetrics(cache, options),
    },
  ],
})
export class CacheMetricsModule extends ConfigurableModuleClass {
  /** With no options, the metrics go to prom-client's default registry. */
  static override forRoot(options: CacheMetricsOptions = {}): DynamicModule {
    return super.forRoot(options);
  }
}
