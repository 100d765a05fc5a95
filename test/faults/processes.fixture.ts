import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { Redis } from 'ioredis';
import { Cached, CacheService, type CachingModuleOptions, Invalidate } from 'nestjs-breakwater';
import { startApp } from '../support/fleet/app.js';
import type { FixtureContext } from '../support/fleet/index.js';
import { until } from '../support/servers/index.js';

const DATABASE = Symbol('database');

/** One app, whose database is a Redis server that no fault touches: a row is a counter. */
export default async function (
  options: { caching: CachingModuleOptions; database: string },
  { gate }: FixtureContext,
) {
  let pauseLoadAt: string | undefined;

  @Injectable()
  class Rows {
    constructor(@Inject(DATABASE) private readonly database: Redis) {}

    @Cached({ name: 'row' })
    async find(id: number) {
      await this.database.incr(`loads:${id}`);
      const version = Number(await this.database.get(`${id}`));
      if (pauseLoadAt) await gate(pauseLoadAt);
      return version;
    }

    @Invalidate({ name: 'row', key: (id) => id })
    async update(id: number, pause: { before?: string; after?: string } = {}) {
      if (pause.before) await gate(pause.before);
      const version = await this.database.incr(`${id}`);
      if (pause.after) await gate(pause.after);
      return version;
    }
  }

  const database = new Redis(options.database);
  const app = await startApp(options.caching, {
    providers: [Rows, { provide: DATABASE, useValue: database }],
  });
  const [rows, cache] = [app.get(Rows), app.get(CacheService)];
  const memoryHits = () => cache.stats().caches.row?.memoryHits ?? 0;
  let crowd: Promise<number[]> = Promise.resolve([]);

  return {
    find: rows.find.bind(rows),
    update: rows.update.bind(rows),
    pauseLoads: (pause?: string) => void (pauseLoadAt = pause),
    /** Returns once the reads have been made, and before they are answered. */
    sendCrowd(id: number, size: number) {
      crowd = Promise.all(Array.from({ length: size }, () => rows.find(id)));
    },
    crowd: () => crowd,
    /** Reads until the row is answered from memory, and gives it. */
    async hold(id: number) {
      let version = NaN;
      await until('memory answers', async () => {
        const before = memoryHits();
        version = await rows.find(id);
        return memoryHits() > before;
      });
      return version;
    },
    /** Leaves a background reload running that never ends. */
    async strandRefresh() {
      let loads = 0;
      const load = () => (++loads === 1 ? 1 : new Promise<number>(() => {}));
      while (loads < 2) {
        await cache.getOrLoad('brief', 1, load, { ttl: 20, staleWhileRevalidate: '1h' });
        await sleep(20);
      }
    },
    async close() {
      await app.close();
      database.disconnect();
    },
  };
}
