import { BentoCache, bentostore } from 'bentocache';
import { memoryDriver } from 'bentocache/drivers/memory';
import { redisBusDriver, redisDriver } from 'bentocache/drivers/redis';
import { MAX_ENTRIES, TTL, type OpenSubject } from './subject.js';

export const open: OpenSubject = ({ tier, autoPipelining = false }, { redis, origin }) => {
  const store = bentostore();
  if (tier !== 'redis') store.useL1Layer(memoryDriver({ maxItems: MAX_ENTRIES }));
  if (tier !== 'memory') {
    store.useL2Layer(
      redisDriver({ connection: { ...redis, enableAutoPipelining: autoPipelining } }),
    );
  }
  if (tier === 'both') store.useBus(redisBusDriver({ connection: redis }));
  const cache = new BentoCache({ default: 'items', stores: { items: store }, ttl: TTL }).use();

  return {
    read: (key) => cache.getOrSet({ key, factory: () => origin.load(key) }),
    async write(key, update) {
      await update();
      await cache.delete({ key });
    },
  };
};
