import { randomInt } from 'node:crypto';
import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import type { CachingModuleOptions } from 'nestjs-breakwater';
import type { Runtime } from '../../../lib/nest/runtime.js';
import { CACHE_RUNTIME } from '../../../lib/nest/tokens.js';
import { startApp } from '../../support/fleet/app.js';
import type { FixtureContext } from '../../support/fleet/index.js';
import { until } from '../../support/servers/index.js';
import { Journal } from './journal.js';
import { DATABASE, type Row, Shop } from './shop.js';

const READS = {
  plain: async (shop: Shop, id: number) => [await shop.find(id)],
  variant: async (shop: Shop, id: number) => [await shop.find(id, 'de')],
  tagged: async (shop: Shop, id: number) => [await shop.tagged(id)],
  nested: async (shop: Shop, id: number) => [await shop.nested(id)],
  remote: async (shop: Shop, id: number) => [await shop.remote(id)],
  batch: (shop: Shop, id: number) => shop.findMany([id, id ^ 1, id ^ 2]),
} satisfies Record<string, (shop: Shop, id: number) => Promise<Row[]>>;

const WRITES = ['update', 'update', 'updateAndReload', 'updateAndStore'] as const;

/** The load on one instance. */
export interface Load {
  keys: number;
  /** Each makes one call after another. */
  callers: { count: number; reads: (keyof typeof READS)[]; writeShare?: number; restMs?: number }[];
}

const pick = <T>(list: readonly T[]) => list[Math.floor(Math.random() * list.length)]!;

export default async function (
  options: { caching: CachingModuleOptions; database: string },
  { emit }: FixtureContext,
) {
  const database = new Redis(options.database);
  const app = await startApp(options.caching, {
    providers: [Shop, { provide: DATABASE, useValue: database }],
  });
  const shop = app.get(Shop);
  const { engine } = app.get<Runtime>(CACHE_RUNTIME);
  const journal = new Journal();
  let loops: Promise<void>[] = [];
  let running = false;

  const report = () => {
    emit('page', journal.turnPage(shop.loads));
    shop.loads = 0;
  };
  const reporting = setInterval(report, 100);

  async function call(keys: number, { reads, writeShare = 0, restMs }: Load['callers'][number]) {
    for (let calls = 1; running; calls++) {
      const id = Math.floor(Math.random() * keys);
      if (Math.random() < writeShare) {
        await journal.record('write', async () => [await shop[pick(WRITES)](id)]);
      } else {
        await journal.record('read', () => READS[pick(reads)](shop, id));
      }
      // Memory hits alone would never let the event loop turn.
      if (restMs) await sleep(Math.random() * 2 * restMs);
      else if (calls % 100 === 0) await turn();
    }
  }

  async function search() {
    const one = () => shop.search(randomInt(2 ** 40)).then(() => []);
    while (running) {
      await Promise.all([1, 2, 3, 4, 5].map(() => journal.record('read', one)));
      await sleep(50);
    }
  }

  return {
    report,
    start({ keys, callers }: Load) {
      running = true;
      loops = callers.flatMap((each) => Array.from({ length: each.count }, () => call(keys, each)));
      loops.push(search());
    },
    async rest() {
      running = false;
      await Promise.all(loops);
    },
    /** Resolves once a write succeeds, every shard answers, and memory may answer again. */
    async recovered() {
      await until('the instance has recovered', async () => {
        await shop.update(-process.pid);
        return engine.store.available && engine.membership.trusted;
      });
    },
    heapBytes() {
      report();
      gc!();
      return process.memoryUsage().heapUsed;
    },
    async close() {
      clearInterval(reporting);
      await app.close();
      database.disconnect();
    },
  };
}
