export { CacheDashboardModule } from './cache-dashboard.module.js';
export type { CacheDashboardOptions } from './dashboard.options.js';
export { LoopbackGuard } from './loopback.guard.js';
