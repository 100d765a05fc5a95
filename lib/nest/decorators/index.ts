export { cacheRef, type CacheRef } from './cache-ref.js';
export { InjectCacheRedis } from './inject-cache-redis.decorator.js';
export type {
  BloomOptions,
  CachedManyOptions,
  CachedOptions,
  HotKeyOptions,
} from './reader-options.js';
export { Cached, CachedMany, HotKey } from './readers.decorator.js';
export type { CachePutOptions, InvalidateOptions, LockedOptions } from './writer-options.js';
export { CachePut, Invalidate, Locked, WriteScope } from './writers.decorator.js';
