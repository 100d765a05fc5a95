import { Inject } from '@nestjs/common';
import { CACHE_REDIS } from '../tokens.js';

/** Injects an ioredis client for the cache's Redis, for plain Redis work. */
export function InjectCacheRedis(): PropertyDecorator & ParameterDecorator {
  return Inject(CACHE_REDIS);
}
