export { CacheTracingModule } from './cache-tracing.module.js';
