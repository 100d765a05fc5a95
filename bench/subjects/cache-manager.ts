import KeyvRedis from '@keyv/redis';
import { createCache } from 'cache-manager';
import { Keyv } from 'keyv';
import { TTL, type OpenSubject } from './subject.js';

export const open: OpenSubject = ({ tier }, { redis, origin }) => {
  // Its default memory store does not serialise. Plain JSON is faster than Keyv's own format.
  const json = { serialize: JSON.stringify, deserialize: JSON.parse, useKeyPrefix: false };
  const stores = tier === 'memory' ? undefined : [new Keyv(new KeyvRedis({ socket: redis }), json)];
  const cache = createCache({ ttl: TTL, stores });
  return { read: (key) => cache.wrap(key, () => origin.load(key)) };
};
