import { randomUUID } from 'node:crypto';
import type { CachingModuleOptions } from 'nestjs-breakwater';
import { afterAll, beforeAll, describe, onTestFinished } from 'vitest';
import { systemClock } from '../../lib/clock.js';
import { MemoryStore } from '../../lib/store/memory/memory-store.js';
import { plainClient } from '../../lib/store/redis/connect.js';
import { RedisStore } from '../../lib/store/redis/redis-store.js';
import type { Store } from '../../lib/store/store.js';
import { Instance, Link } from '../support/engine/index.js';
import { type RedisServer, startRedis } from '../support/servers/index.js';

/** Starts two instances on an empty store, for the length of the test. */
export type Pair = (options?: CachingModuleOptions) => Promise<[Instance, Instance]>;

/** A slow machine must not look like an outage, and a new prefix waits out one membership. */
export const PATIENT = { timeout: { read: 20_000, write: 20_000 }, leases: { membership: 150 } };

/** Runs a suite on the embedded store and on a real Redis, both in real time. */
export function onBothStores(suite: (pair: Pair) => void) {
  describe('on the embedded store', () => {
    suite((options) => {
      const store = new MemoryStore(systemClock);
      return startPair(() => store, options);
    });
  });

  describe('on Redis', () => {
    let redis: RedisServer;
    beforeAll(async () => void (redis = await startRedis()));
    afterAll(() => redis.stop());
    suite((options) => {
      const prefix = randomUUID();
      const timeouts = { readMs: PATIENT.timeout.read, writeMs: PATIENT.timeout.write };
      const observer = { failed() {}, recovered() {} };
      const store = () =>
        new RedisStore({ client: plainClient(redis.url), prefix, timeouts, observer });
      return startPair(store, options);
    });
  });
}

async function startPair(store: () => Store, options: CachingModuleOptions = {}) {
  const leases = { ...PATIENT.leases, ...options.leases };
  const start = () =>
    new Instance(store(), systemClock, new Link(), { ...options, leases }).start();
  const pair = await Promise.all([start(), start()]);
  onTestFinished(async () => void (await Promise.all(pair.map((instance) => instance.stop()))));
  return pair;
}

/** The messages of the problems that an instance has reported. */
export function problems({ events }: Instance): string[] {
  return events.flatMap((event) => (event.type === 'problem' ? [event.message] : []));
}

/** A table of rows, and a method that reads it and counts its calls. */
export function table<Row>(initial: Record<string | number, Row> = {}) {
  const db = {
    rows: initial,
    loads: 0,
    find: async (id: number | string): Promise<Row | null> => (db.loads++, db.rows[id] ?? null),
  };
  return db;
}
