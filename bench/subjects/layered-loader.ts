import { Redis } from 'ioredis6';
import { Loader, RedisCache } from 'layered-loader';
import { stampOf, type Value } from '../values.js';
import { MAX_ENTRIES, TTL, type OpenSubject } from './subject.js';

export const open: OpenSubject = ({ tier, autoPipelining = false }, { redis, origin }) => {
  const connect = (): Redis => new Redis({ ...redis, enableAutoPipelining: autoPipelining });
  const loader = new Loader<Value>({
    ...(tier === 'memory'
      ? { inMemoryCache: { ttlInMsecs: TTL, maxItems: MAX_ENTRIES } }
      : {
          asyncCache: new RedisCache<Value>(connect(), {
            json: true,
            prefix: 'items',
            ttlInMsecs: TTL,
          }),
        }),
    dataSourceGetOneFn: (key) => origin.load(key),
    dataSourceGetManyFn: (keys) => origin.loadMany(keys),
    cacheKeyFromValueResolver: (value) => stampOf(value).id,
  });
  return { read: (key) => loader.get(key), readMany: (keys) => loader.getMany(keys) };
};
