import { Injectable, Module } from '@nestjs/common';
import {
  ClsPluginTransactional,
  getTransactionHostToken,
  Propagation,
  Transactional,
  TransactionHost,
} from '@nestjs-cls/transactional';
import { sql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import { Cached, CacheService, Invalidate } from 'nestjs-breakwater';
import { withWriteScope } from 'nestjs-breakwater/transactional';
import { ClsModule } from 'nestjs-cls';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { start } from '../nest/app.js';
import { Gate } from '../support/engine/index.js';
import { type PostgresServer, startPostgres } from '../support/servers/index.js';
import { PATIENT } from '../writes/stores.js';
import { type DrizzleAdapter, drizzleAdapter } from './drizzle-adapter.js';

type Host = TransactionHost<DrizzleAdapter>;

@Injectable()
class Prices {
  constructor(private readonly host: TransactionHost<DrizzleAdapter>) {}

  @Cached({ name: 'price' })
  async find(id: number) {
    return (await this.host.tx.execute(sql`select price from prices where id = ${id}`)).rows[0]
      ?.price;
  }

  @Invalidate({ name: 'price', key: (id) => id })
  async set(id: number, price: number, host: Host = this.host) {
    await host.tx.execute(sql`update prices set price = ${price} where id = ${id}`);
  }

  @Transactional()
  async setSlowly(commit: Gate) {
    await this.set(1, 20);
    await commit.pass();
  }
}

let postgres: PostgresServer;
beforeAll(async () => {
  postgres = await startPostgres();
  await postgres.admin.query('create table prices (id int primary key, price int)');
});
afterAll(() => postgres.stop());

async function setUp(wrap = withWriteScope as (adapter: DrizzleAdapter) => DrizzleAdapter) {
  await postgres.admin.query('truncate prices; insert into prices values (1, 10)');
  const plugins = [undefined, 'second'].map(
    (connectionName) =>
      new ClsPluginTransactional({
        connectionName,
        adapter: wrap(drizzleAdapter(drizzle(postgres.admin))),
      }),
  );
  const imports = [ClsModule.forRoot({ plugins })];
  const app = await start({ imports, providers: [Prices], caching: PATIENT });
  const prices = app.get(Prices);
  await prices.find(1);
  const host = app.get<Host>(TransactionHost);
  const second = app.get<Host>(getTransactionHostToken('second'));
  return { prices, host, second, cache: app.get(CacheService), commit: new Gate() };
}

type World = Awaited<ReturnType<typeof setUp>>;

/** What is read after a transaction, when someone else has read just before its commit. */
async function readAround({ prices, commit }: World, transaction: Promise<unknown>) {
  await Promise.race([commit.reached, transaction]);
  await prices.find(1);
  await commit.open();
  await transaction;
  return prices.find(1);
}

it.each([
  ['is fresh with the wrapper', withWriteScope, 20],
  ['is stale without it', (adapter: DrizzleAdapter) => adapter, 10],
])('a read after a late commit of @Transactional %s', async (_, wrap, price) => {
  const world = await setUp(wrap);
  expect(await readAround(world, world.prices.setSlowly(world.commit))).toBe(price);
  expect(await world.cache.get('price', 1)).toEqual({ value: price });
});

const { Required, RequiresNew, Nested, Mandatory, Supports, NotSupported, Never } = Propagation;

it.each([Required, RequiresNew, Nested, Supports, NotSupported, Never])(
  'covers an outermost %s',
  async (propagation) => {
    const world = await setUp();
    const { host, prices, commit } = world;
    const work = () => prices.set(1, 20).then(() => commit.pass());
    expect(await readAround(world, host.withTransaction(propagation, work))).toBe(20);
  },
);

it.each([Required, RequiresNew, Nested, Mandatory, Supports, NotSupported])(
  'covers %s inside a transaction that commits later',
  async (propagation) => {
    const world = await setUp();
    const { host, prices, commit } = world;
    const transaction = host.withTransaction(async () => {
      await host.withTransaction(propagation, () => prices.set(1, 20));
      await commit.pass();
    });
    expect(await readAround(world, transaction)).toBe(20);
  },
);

it('covers a named connection', async () => {
  const world = await setUp();
  const { second, prices, commit } = world;
  const transaction = second.withTransaction(() =>
    prices.set(1, 20, second).then(() => commit.pass()),
  );
  expect(await readAround(world, transaction)).toBe(20);
});

it('caches nothing of a transaction, or a savepoint, that rolls back', async () => {
  const { host, prices } = await setUp();
  const failing = (price: number) => async () => {
    await prices.set(1, price);
    expect(await prices.find(1)).toBe(price);
    throw new RangeError('Rolled back');
  };
  await expect(host.withTransaction(failing(20))).rejects.toThrow(RangeError);
  expect(await prices.find(1)).toBe(10);
  await host.withTransaction(() =>
    expect(host.withTransaction(Nested, failing(30))).rejects.toThrow(RangeError),
  );
  expect(await prices.find(1)).toBe(10);
});

it("keeps the adapter's providers, options and life cycle", async () => {
  @Module({ providers: [{ provide: 'extra', useValue: 'provided' }], exports: ['extra'] })
  class ExtraModule {}

  class Adapter {
    readonly #seen: unknown[] = [];
    readonly connectionToken = 'extra';
    readonly extraProviderTokens = ['extra'];
    readonly defaultTxOptions = { level: 'serializable' };
    seen = () => this.#seen;

    onModuleInit() {
      this.#seen.push('init');
    }

    optionsFactory(connection: string, providers: unknown[]) {
      this.#seen.push(connection, providers);
      return {
        wrapWithTransaction: (options: object, work: () => Promise<unknown>) => (
          this.#seen.push(options),
          work()
        ),
        getFallbackInstance: () => connection,
      };
    }
  }

  const adapter = new Adapter();
  const plugin = new ClsPluginTransactional({
    imports: [ExtraModule],
    adapter: withWriteScope(adapter),
  });
  const app = await start({ imports: [ClsModule.forRoot({ plugins: [plugin] })] });
  expect(await app.get(TransactionHost).withTransaction(async () => 7)).toBe(7);
  expect(adapter.seen()).toEqual(['provided', ['provided'], 'init', { level: 'serializable' }]);
});
