export { CachingTestingModule, type OverridableModule } from './caching-testing.module.js';
export { TestCache } from './test-cache.js';
