import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { ClsPluginTransactional, Transactional, TransactionHost } from '@nestjs-cls/transactional';
import { type SQL, sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import {
  Cached,
  CachePut,
  CacheService,
  type CachingModuleOptions,
  Invalidate,
  Locked,
} from 'nestjs-breakwater';
import { withWriteScope } from 'nestjs-breakwater/transactional';
import { startApp } from '../support/fleet/app.js';
import type { FixtureContext } from '../support/fleet/index.js';
import { type DrizzleAdapter, drizzleAdapter } from '../transactional/drizzle-adapter.js';

type Item = { amount: number; version: number };

/** One instance of a shop on PostgreSQL. `pause` names a gate at which a call stops. */
export default async function (
  {
    caching,
    postgres,
    leaseMs,
  }: { caching: CachingModuleOptions; postgres: string; leaseMs: number },
  { emit, gate }: FixtureContext,
) {
  let pauseLoadAt: string | undefined;

  @Injectable()
  class Shop {
    constructor(
      @Inject(TransactionHost) private readonly host: TransactionHost<DrizzleAdapter>,
      @Inject(CacheService) private readonly cache: CacheService,
    ) {}

    @Cached({ name: 'item', version: (item) => item.version })
    async find(id: number) {
      return this.read(id);
    }

    @Cached({ name: 'slow' })
    async findSlowly(id: number) {
      emit('load');
      const item = await this.read(id);
      await (pauseLoadAt ? gate(pauseLoadAt) : sleep(100));
      return item;
    }

    @Locked({ name: 'item', key: (id) => id, lease: leaseMs, wait: '1m' })
    async increment(id: number, pause?: string) {
      const { amount } = await this.read(id);
      if (pause) await gate(pause);
      await this.write(id, amount + 1);
      const { token, signal } = this.cache.currentLock()!;
      return { amount, token, lost: signal.aborted };
    }

    @Transactional()
    async incrementInTransaction(id: number) {
      await this.increment(id);
      await sleep(2);
    }

    @CachePut({ name: 'item', version: (item) => item.version })
    async put(id: number, amount: number, pause?: string) {
      const item = await this.write(id, amount);
      if (pause) await gate(pause);
      return item;
    }

    @Invalidate({ name: 'slow', key: (id) => id, strategy: 'queued' })
    async queued(id: number) {
      await this.one(sql`update items set amount = amount + 1 where id = ${id}`);
    }

    @Transactional()
    async transact(id: number, amount: number, pause: string, end: 'commit' | 'roll back') {
      await this.put(id, amount);
      await gate(pause, await this.find(id));
      if (end === 'roll back') throw new Error('Rolled back');
    }

    private read(id: number) {
      return this.one(sql`select amount, version from items where id = ${id}`);
    }

    private write(id: number, amount: number) {
      return this.one(sql`update items set amount = ${amount}, version = version + 1
        where id = ${id} returning amount, version`);
    }

    private async one(query: SQL) {
      return (await this.host.tx.execute<Item>(query)).rows[0]!;
    }
  }

  const plugin = new ClsPluginTransactional({
    adapter: withWriteScope(drizzleAdapter(drizzle(postgres))),
  });
  // Not through ClsModule: tsx gives that CommonJS package a second copy of @nestjs/core.
  const app = await startApp(caching, { providers: [Shop, ...plugin.providers] });
  const shop = app.get(Shop);
  return {
    find: shop.find.bind(shop),
    increment: shop.increment.bind(shop),
    incrementInTransaction: shop.incrementInTransaction.bind(shop),
    put: shop.put.bind(shop),
    queued: shop.queued.bind(shop),
    transact: shop.transact.bind(shop),
    cached: async (name: string, id: number) =>
      (await app.get(CacheService).get<Item>(name, id))?.value,
    pauseLoads: (pause?: string) => void (pauseLoadAt = pause),
  };
}
