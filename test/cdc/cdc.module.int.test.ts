import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type CdcOptions, kafkaTopics } from 'nestjs-breakwater/cdc';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import {
  type RedisServer,
  ServerProcess,
  startProxy,
  startRedis,
  until,
} from '../support/servers/index.js';
import { type Database, databases, sourceAt } from './support/databases.js';
import { type InstanceOptions, startInstance } from './support/instance.js';
import { canalInsert, startKafka } from './support/kafka.js';

let redis: RedisServer;
let prefix: string;

async function start(options: Partial<InstanceOptions> & { cdc: CdcOptions }) {
  const instance = await startInstance({ redis: redis.url, prefix, ...options });
  onTestFinished(() => instance.app.close());
  return instance;
}

type Instance = Awaited<ReturnType<typeof start>>;
const readerAmong = async (...instances: Instance[]) =>
  (await until('one reads', () => instances.find(({ cdc }) => cdc.status().reading)))!;
/** Reads an entry until it is stored, which an invalidation in progress can put off. */
const cached = (instance: Instance, id: number | string) =>
  until(`${id} is cached`, async () => {
    await instance.prices.find(id);
    return instance.cache.get('price', id);
  });

beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis.stop());
beforeEach(() => {
  prefix = randomUUID().slice(0, 8);
});

describe.each(Object.entries(databases))('with %s', (_name, startDatabase) => {
  let db: Database;
  const tables: CdcOptions['tables'] = { 'test.items': { name: 'price', key: (row) => row.id } };
  const priceOf = async (id: number | string) =>
    (await db.sql(`SELECT price FROM test.items WHERE id = ${id}`))[0]?.price ?? null;
  const startFollower = (options: Partial<InstanceOptions> = {}) =>
    start({ priceOf, cdc: { source: sourceAt(db.url), tables, lease: '3s' }, ...options });

  beforeAll(async () => {
    db = await startDatabase();
  });
  afterAll(() => db.stop());
  beforeEach(async () => {
    await db.sql('TRUNCATE test.items');
  });

  it('shows plain SQL on every instance, while only one of them reads', async () => {
    await db.fill(2);
    const instances = [await startFollower(), await startFollower(), await startFollower()];
    const reader = await readerAmong(...instances);
    const seen = (id: number) => Promise.all(instances.map(({ prices }) => prices.find(id)));
    await cached(reader, 2);
    expect([await seen(1), await seen(3)]).toEqual([
      [0, 0, 0],
      [null, null, null],
    ]);

    await db.sql('UPDATE test.items SET price = 5 WHERE id = 1');
    await expect.poll(() => seen(1)).toEqual([5, 5, 5]);
    await db.sql('UPDATE test.items SET id = 3 WHERE id = 1');
    await expect.poll(() => seen(1)).toEqual([null, null, null]);
    await expect.poll(() => seen(3)).toEqual([5, 5, 5]);
    expect(await reader.cache.get('price', 2)).toEqual({ value: 0 });

    await db.sql('TRUNCATE test.items');
    await expect.poll(() => seen(2)).toEqual([null, null, null]);
    expect(instances.filter(({ cdc }) => cdc.status().reading)).toEqual([reader]);
  });

  it('tells apart 64-bit ids that are one number in JavaScript', async () => {
    const [even, odd] = ['9007199254740992', '9007199254740993'];
    await db.sql(`INSERT INTO test.items VALUES (${even}, 0), (${odd}, 0)`);
    const reader = await readerAmong(await startFollower());
    await cached(reader, even);
    await cached(reader, odd);
    await db.sql(`UPDATE test.items SET price = 5 WHERE id = ${odd}`);
    await expect.poll(() => reader.prices.find(odd)).toBe(5);
    expect(await reader.cache.get('price', even)).toEqual({ value: 0 });
  });

  it('misses none of 100,000 changes when the reader is killed in the middle', async () => {
    const count = 100_000;
    const ids = Array.from({ length: count + 1 }, (_, index) => index + 1);
    const spawn = async (dieAt: number, readyWhen: RegExp) => {
      const script = join(import.meta.dirname, 'support', 'reader-process.ts');
      const child = new ServerProcess('node', [
        '--import',
        'tsx',
        script,
        redis.url,
        prefix,
        db.url,
        `${dieAt}`,
      ]);
      onTestFinished(() => child.kill());
      await child.printed(readyWhen);
      return child;
    };
    await db.fill(ids.length);
    // The rule is called for the old and the new row, so this is half of the way.
    const doomed = await spawn(count, /reading/);
    const heir = await spawn(0, /started/);
    const { cache } = await start({ cdc: { tables } });
    const stillCached = async () => {
      const found: number[] = [];
      for (let from = 0; from < ids.length; from += 500) {
        const some = ids.slice(from, from + 500);
        const entries = await Promise.all(some.map((id) => cache.get('price', id)));
        found.push(...some.filter((_, index) => entries[index]));
      }
      return found;
    };
    await cache.warm('price', () => ids.map((id) => [id, 0] as const));
    expect((await stillCached()).length).toBe(ids.length);

    for (let from = 0; from < count; from += 1000) {
      await db.sql(`UPDATE test.items SET price = 1 WHERE id > ${from} AND id <= ${from + 1000}`);
    }
    await expect(doomed.finished()).rejects.toThrow('exited');
    await heir.printed(/reading/);
    // The one row that was not changed shows that the cache was not simply dropped whole.
    await expect
      .poll(async () => (await stillCached()).slice(0, 5), { timeout: 90_000 })
      .toEqual([count + 1]);
  }, 240_000);

  it('delivers what was written while it could not reach Redis', async () => {
    await db.fill(1);
    const proxy = await startProxy(redis.port);
    onTestFinished(() => proxy.stop());
    const reader = await readerAmong(await startFollower({ redis: proxy.url }));
    const other = await start({ priceOf, cdc: { tables } });
    await cached(other, 1);

    proxy.refuse();
    proxy.cut();
    await db.sql('UPDATE test.items SET price = 5');
    await until('reading has stopped', () => !reader.cdc.status().reading);
    await expect.poll(() => reader.cdc.status().lagMs).toBeGreaterThan(0);
    expect(await other.prices.find(1)).toBe(0);
    proxy.heal();
    await expect.poll(() => other.prices.find(1)).toBe(5);
  });

  it('starts while the database is away, and reconnects whenever it is back', async () => {
    await db.fill(1);
    const proxy = await startProxy(db.port);
    onTestFinished(() => proxy.stop());
    proxy.refuse();
    const source = sourceAt(db.url.replace(`:${db.port}`, `:${proxy.port}`));
    const instance = await startFollower({ cdc: { source, tables } });
    expect(instance.reports).toContainEqual(expect.stringContaining('will be retried'));

    proxy.heal();
    await cached(await readerAmong(instance), 1);
    proxy.cut();
    await db.sql('UPDATE test.items SET price = 5');
    await expect.poll(() => instance.prices.find(1)).toBe(5);
    expect(instance.reports.join()).not.toContain('postgres:postgres@');
  });

  it('stops start-up for a rule that cannot work', async () => {
    const cdc = {
      source: sourceAt(db.url),
      tables: { 'test.items': { name: 'price', key: (row: any) => row.sku } },
    };
    await expect(startFollower({ cdc })).rejects.toThrow('reads "sku"');
  });
});

it('follows Kafka past a malformed message and a change of reader', async () => {
  const kafka = await startKafka();
  onTestFinished(() => kafka.stop());
  const topic = await kafka.createTopic();
  let price = 0;
  const startFollower = () =>
    start({
      priceOf: async () => price,
      cdc: {
        source: kafkaTopics({ brokers: kafka.brokers, topics: topic }),
        tables: { 'shop.items': { name: 'price', key: (row) => row.id } },
      },
    });
  const first = await readerAmong(await startFollower());
  const second = await startFollower();

  await cached(second, 1);
  price = 1;
  await kafka.send(topic, { value: 'not JSON' });
  await expect.poll(() => second.prices.find(1)).toBe(1);
  expect(first.reports).toContainEqual(expect.stringContaining('could not be read'));

  await first.app.close();
  await readerAmong(second);
  const id = '9007199254740993';
  await cached(second, id);
  await cached(second, 1);
  price = 2;
  await kafka.send(topic, { value: canalInsert(id) });
  await expect.poll(() => second.prices.find(id)).toBe(2);
  expect(await second.prices.find(1)).toBe(1);
});
