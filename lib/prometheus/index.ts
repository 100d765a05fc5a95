export { CacheMetricsModule } from './cache-metrics.module.js';
export type { CacheMetricsOptions } from './cache-metrics.js';
