import { randomUUID } from 'node:crypto';
import { onTestFinished } from 'vitest';
import { plainClient, type RedisConnection } from '../../lib/store/redis/connect.js';
import { RedisStore, type RedisStoreOptions } from '../../lib/store/redis/redis-store.js';
import type { Store } from '../../lib/store/store.js';
import { type RedisServer, until } from '../support/servers/index.js';

/** Opens a Redis store for the length of the test. Its timeouts suit a loaded machine. */
export async function openStore(redis: RedisConnection, options?: Partial<RedisStoreOptions>) {
  const store = new RedisStore({
    client: plainClient(redis),
    prefix: randomUUID(),
    timeouts: { readMs: 20_000, writeMs: 20_000 },
    observer: { failed() {}, recovered() {} },
    ...options,
  });
  onTestFinished(() => store.close());
  await store.open();
  await until('the store is available', () => store.available);
  return store;
}

/** Brings the expiry of a Redis store's queues closer by `ms`. */
export async function ageQueues(primaries: RedisServer[], store: Store, ms: number) {
  for (const { admin } of primaries) {
    for (const key of await admin.keys(`${(store as RedisStore).names.of.queue}*`)) {
      const leftMs = await admin.pttl(key);
      if (leftMs > 0) await admin.pexpire(key, leftMs - ms);
    }
  }
}
