import { afterAll, beforeAll, describe, onTestFinished } from 'vitest';
import { systemClock } from '../../lib/clock.js';
import type { CachingModuleOptions } from '../../lib/nest/options/module-options.js';
import { MemoryStore } from '../../lib/store/memory/memory-store.js';
import { plainClient } from '../../lib/store/redis/connect.js';
import { RedisStore } from '../../lib/store/redis/redis-store.js';
import type { Store } from '../../lib/store/store.js';
import { Instance, Link } from './engine/index.js';
import { startCluster, startRedis } from './servers/index.js';

/** One store, in real time. The tests of a suite share it, so each names its own caches. */
export interface Site {
  /** Starts an instance for the length of the test. */
  start(options?: CachingModuleOptions): Promise<Instance>;
  /** Deletes everything, as `FLUSHALL` does. */
  flush(): Promise<unknown>;
}

interface Backend {
  connect(): Store;
  flush(): Promise<unknown>;
  stop?(): Promise<void>;
}

/** The timeouts are long, so that a busy machine is not taken for an outage. */
function redisStore(connection: Parameters<typeof plainClient>[0]) {
  return new RedisStore({
    client: plainClient(connection),
    prefix: 'test',
    timeouts: { readMs: 20_000, writeMs: 20_000 },
    observer: { failed() {}, recovered() {} },
  });
}

const BACKENDS = {
  async embedded(): Promise<Backend> {
    const store = new MemoryStore(systemClock);
    const { keyspace } = store;
    return {
      connect: () => store,
      flush: async () => [...keyspace.keys()].forEach((key) => keyspace.evict(key)),
    };
  },
  async redis(): Promise<Backend> {
    const { options, admin, stop } = await startRedis();
    return { connect: () => redisStore(options), flush: () => admin.flushall(), stop };
  },
  async cluster(): Promise<Backend> {
    const { options, nodes, stop } = await startCluster({ replicas: false, nodeTimeout: 30_000 });
    const flush = () => Promise.all(nodes.map(({ admin }) => admin.flushall()));
    return { connect: () => redisStore(options), flush, stop };
  },
};

/** Runs a suite on each of some stores. */
export function onStores(kinds: (keyof typeof BACKENDS)[], suite: (site: Site) => void) {
  describe.each(kinds)('on %s', (kind) => {
    let backend: Backend;
    beforeAll(async () => void (backend = await BACKENDS[kind]()));
    afterAll(() => backend.stop?.());
    suite({
      flush: () => backend.flush(),
      async start(options) {
        const instance = new Instance(backend.connect(), systemClock, new Link(), options);
        onTestFinished(() => instance.stop());
        await instance.start();
        return instance;
      },
    });
  });
}

/** The messages of the problems that an instance has reported. */
export function problems({ events }: Instance) {
  return events.flatMap((event) => (event.type === 'problem' ? [event.message] : []));
}

/** The whole numbers from `first` on. */
export function range(length: number, first = 0) {
  return Array.from({ length }, (_, i) => first + i);
}
