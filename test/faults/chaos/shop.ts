import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import type { Redis } from 'ioredis';
import { Cached, CachedMany, CachePut, Invalidate } from 'nestjs-breakwater';

export const DATABASE = Symbol('database');

export interface Row {
  id: number;
  version: number;
}

const tagsOf = (id: number) => [`row:${id}`];

/** Random delays on both sides of a query let loads and writes overlap in every order. */
async function slowly<T>(query: () => Promise<T>) {
  if (Math.random() < 0.5) await sleep(Math.random() * 4);
  const result = await query();
  if (Math.random() < 0.5) await sleep(Math.random() * 4);
  return result;
}

/** The app under test. Its database is a Redis server that no fault touches: a row is a counter. */
@Injectable()
export class Shop {
  loads = 0;

  constructor(@Inject(DATABASE) private readonly database: Redis) {}

  @Cached({ name: 'row' })
  find(id: number, _locale?: string): Promise<Row> {
    return this.select(id);
  }

  @CachedMany({ name: 'row', keyOf: (row) => row.id })
  findMany(ids: number[]): Promise<Row[]> {
    return Promise.all(ids.map((id) => this.select(id)));
  }

  @Cached({ name: 'tagged', tags: tagsOf })
  tagged(id: number): Promise<Row> {
    return this.select(id);
  }

  @Cached({ name: 'remote', tags: tagsOf, local: false })
  remote(id: number): Promise<Row> {
    return this.select(id);
  }

  @Cached({ name: 'nested', tags: tagsOf })
  nested(id: number): Promise<Row> {
    return slowly(() => this.find(id));
  }

  /** Keys that never repeat, which keep both tiers turning over. */
  @Cached({ name: 'search', ttl: '3s' })
  async search(query: number): Promise<string> {
    return `${query}`.padEnd(1000);
  }

  @Invalidate({ name: 'row', key: (id) => id, tags: tagsOf })
  update(id: number): Promise<Row> {
    return this.increment(id);
  }

  @Invalidate({ name: 'row', key: (id) => id, tags: tagsOf, strategy: 'queued' })
  updateAndReload(id: number): Promise<Row> {
    return this.increment(id);
  }

  @Invalidate({ tags: tagsOf })
  updateAndStore(id: number): Promise<Row> {
    return this.put(id);
  }

  @CachePut({ name: 'row', version: (row) => row.version })
  put(id: number): Promise<Row> {
    return this.increment(id);
  }

  private async select(id: number) {
    this.loads++;
    return { id, version: Number(await slowly(() => this.database.get(`${id}`))) };
  }

  private async increment(id: number) {
    return { id, version: await slowly(() => this.database.incr(`${id}`)) };
  }
}
