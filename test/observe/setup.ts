import { randomUUID } from 'node:crypto';
import { CacheService } from 'nestjs-breakwater';
import { afterAll, beforeAll } from 'vitest';
import { start, type AppOptions } from '../nest/app.js';
import { startRedis, type RedisServer, type RedisServerOptions } from '../support/servers/index.js';

/** Starts an app for the length of the test. */
export async function instance(caching: AppOptions['caching'] = {}, rest: AppOptions = {}) {
  const app = await start({ ...rest, caching: { jitter: 0, ...caching } });
  return { app, cache: app.get(CacheService), logs: app.logs };
}

/** One Redis for a file's tests. `options()` gives the module's options, under a new prefix. */
export function sharedRedis(serverOptions?: RedisServerOptions) {
  let server: RedisServer;
  beforeAll(async () => void (server = await startRedis(serverOptions)));
  afterAll(() => server.stop());
  return {
    get server() {
      return server;
    },
    options: () => ({
      redis: server.url,
      prefix: `t${randomUUID().slice(0, 8)}`,
      timeout: { read: 10_000, write: 10_000 },
      // A new prefix's first write waits out one lease.
      leases: { membership: 200 },
    }),
  };
}
