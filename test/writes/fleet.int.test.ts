import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { type Instance, startFleet } from '../support/fleet/index.js';
import {
  type PostgresServer,
  type RedisServer,
  startPostgres,
  startRedis,
} from '../support/servers/index.js';
import type fixture from './shop.fixture.js';
import { PATIENT } from './stores.js';

const LEASE_MS = 2000;

let redis: RedisServer;
let postgres: PostgresServer;
let fleet: Instance<typeof fixture>[] = [];
let lastId = 0;

beforeAll(async () => {
  [redis, postgres] = await Promise.all([startRedis(), startPostgres()]);
  await postgres.admin.query('create table items (id int primary key, amount int, version int)');
  fleet = await startFleet<typeof fixture>(4, new URL('./shop.fixture.ts', import.meta.url), {
    caching: { redis: redis.url, prefix: 'shop', timeout: PATIENT.timeout },
    postgres: postgres.url,
    leaseMs: LEASE_MS,
  });
}, 180_000);

afterAll(async () => {
  await Promise.all(fleet.map(({ kill }) => kill()));
  await Promise.all([redis.stop(), postgres.stop()]);
});

async function newItem() {
  await postgres.admin.query('insert into items values ($1, 0, 0)', [++lastId]);
  return lastId;
}

async function amountOf(id: number) {
  return (await postgres.admin.query('select amount from items where id = $1', [id])).rows[0]
    .amount;
}

const at = (n: number) => fleet[n % fleet.length]!;
const range = (length: number) => [...Array(length).keys()];
const cachedAmounts = (name: string, id: number) =>
  Promise.all(fleet.map(async ({ call }) => (await call.cached(name, id))?.amount));

it('counts 200 locked increments from 4 processes, one outlasting its lease three times', async () => {
  const id = await newItem();
  const slow = at(0).call.increment(id, 'slow');
  await at(0).next('slow');
  const rest = range(199).map((n) => at(n + 1).call.increment(id));
  await sleep(3 * LEASE_MS + 100);
  at(0).open('slow');
  const turns = (await Promise.all([slow, ...rest])).sort((a, b) => a.token - b.token);
  expect(await amountOf(id)).toBe(200);
  expect(turns.map(({ amount }) => amount)).toEqual(range(200));
  expect(turns.filter(({ lost }) => lost)).toEqual([]);
});

it('counts locked increments whose transactions commit after the locked method', async () => {
  const id = await newItem();
  await Promise.all(range(40).map((n) => at(n).call.incrementInTransaction(id)));
  expect(await amountOf(id)).toBe(40);
});

it('leaves the newest row cached, for each of the 24 orders in which 4 puts can finish', async () => {
  const orders = range(256)
    .map((n) => range(4).map((place) => (n >> (2 * place)) & 3))
    .filter((order) => new Set(order).size === 4);
  expect(orders).toHaveLength(24);
  for (const order of orders) {
    const id = await newItem();
    const [pause, puts] = [`put-${id}`, [] as Promise<unknown>[]];
    for (const [n, instance] of fleet.entries()) {
      await instance.call.find(id);
      puts.push(instance.call.put(id, n + 1, pause));
      await instance.next(pause);
    }
    for (const n of order) {
      at(n).open(pause);
      await puts[n];
    }
    expect(await cachedAmounts('item', id), `order ${order}`).toEqual([4, 4, 4, 4]);
  }
});

it.each([
  ['commit', 7],
  ['roll back', 0],
] as const)(
  'caches no old or uncommitted row of a transaction that is late to %s',
  async (end, amount) => {
    const id = await newItem();
    const readAll = () => Promise.all(fleet.map(async ({ call }) => (await call.find(id)).amount));
    await readAll();
    const transaction = at(0)
      .call.transact(id, 7, end, end)
      .catch((error) => error.message);
    expect(await at(0).next(end)).toEqual({ amount: 7, version: 1 });
    expect(await readAll()).toEqual([0, 0, 0, 0]);
    at(0).open(end);
    expect(await transaction).toBe(end === 'commit' ? undefined : 'Rolled back');
    expect(await readAll()).toEqual([amount, amount, amount, amount]);
    expect(await cachedAmounts('item', id)).toEqual([amount, amount, amount, amount]);
  },
);

/** Each process writes its share, one write after another. */
const writeQueued = (id: number, count: number) =>
  Promise.all(
    fleet.map(async ({ call }, n) => {
      for (let left = count - n; left > 0; left -= fleet.length) await call.queued(id);
    }),
  );

function countLoads() {
  const loads = { count: 0 };
  for (const instance of fleet) instance.on('load', () => loads.count++);
  return loads;
}

it('reloads 500 queued writes to one key at most 50 times, and ends fresh', async () => {
  const [id, loads] = [await newItem(), countLoads()];
  await writeQueued(id, 500);
  await expect.poll(() => cachedAmounts('slow', id)).toEqual([500, 500, 500, 500]);
  expect(loads.count).toBeLessThanOrEqual(50);
});

// Last, since it leaves three processes.
it('does so too when a worker is killed in the middle of the job', async () => {
  const [id, loads] = [await newItem(), countLoads()];
  await Promise.all(fleet.map(({ call }) => call.pauseLoads('loading')));
  const working = new Promise<(typeof fleet)[number]>((resolve) => {
    for (const instance of fleet) instance.on('loading', () => resolve(instance));
  });
  await writeQueued(id, 250);
  const worker = await working;
  await Promise.all(fleet.map(({ call }) => call.pauseLoads()));
  await worker.kill();
  fleet = fleet.filter((instance) => instance !== worker);
  await writeQueued(id, 250);
  await expect.poll(() => cachedAmounts('slow', id)).toEqual([500, 500, 500]);
  expect(loads.count).toBeLessThanOrEqual(50);
});
