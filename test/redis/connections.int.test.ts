import { readFileSync } from 'node:fs';
import { Cluster, Redis } from 'ioredis';
import { Cluster as Cluster5, Redis as Redis5 } from 'ioredis5';
import { Cached, type RedisConnection } from 'nestjs-breakwater';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { parseInfo } from '../../lib/store/redis/info.js';
import { storeContract } from '../contract/store.contract.js';
import { ageQueues, openStore } from '../store/open-store.js';
import {
  type RedisCluster,
  type RedisServer,
  type SentinelSet,
  startCluster,
  startRedis,
  startSentinel,
} from '../support/servers/index.js';
import { forTest, muteLogs, PATIENT, range, Shop } from './shop.js';

const PAGE = readFileSync(new URL('../../docs/deployment.md', import.meta.url), 'utf8');
const RULES = /^redis-cli ACL SETUSER cache on '>secret'([^`]+)/m
  .exec(PAGE)![1]!
  .match(/[^\s'\\]+/g)!;

/** Two apps cache a row, and a write on one reaches the memory of the other. */
async function expectCaching(redis: RedisConnection, prefix?: string) {
  const shop = new Shop({ ...PATIENT, redis, ...(prefix && { prefix }) });
  const [reader, writer] = await Promise.all([shop.join(), shop.join()]);
  expect([await reader.hold(1), await writer.read(1), shop.loads]).toEqual([0, 0, 1]);
  await writer.write(1);
  expect(await reader.read(1)).toBe(1);
  expect(await writer.cache.withLock('row', () => 'held')).toBe('held');
  return { shop, reader, writer };
}

function reasonOfRefusal(redis: RedisConnection) {
  muteLogs();
  return new Shop({ ...PATIENT, redis, prefix: 'shop' }).start().then(
    () => 'It started',
    (error: Error) => error.message,
  );
}

it('works over TLS, with a password', async () => {
  const redis = await forTest(startRedis({ tls: true, password: 'p@ss/word' }));
  await expectCaching(redis.options);
});

it('does not connect to a server whose certificate it cannot verify', async () => {
  muteLogs();
  const redis = await forTest(startRedis({ tls: true }));
  const app = await new Shop({ redis: redis.url }).start();
  expect(await app.read(1)).toBe(0);
  await expect(app.write(1)).rejects.toMatchObject({
    cause: { message: expect.stringMatching(/self.signed certificate/) },
  });
});

it('refuses a wrong password at start-up, without showing it', async () => {
  const redis = await forTest(startRedis({ password: 'right' }));
  const reason = await reasonOfRefusal({ ...redis.options, password: 'hunter2' });
  expect(reason).toMatch(/Redis refuses the cache's connection: WRONGPASS/);
  expect(reason).not.toContain('hunter2');
});

describe('an ACL user with the rules in docs/deployment.md', () => {
  const start = (without?: string) => {
    const allowed = RULES.filter((rule) => rule !== without).join(' ');
    return startRedis({ acl: { username: 'cache', password: 'secret', rules: allowed } });
  };
  let redis: RedisServer;
  let stores = 0;
  beforeAll(async () => void (redis = await start()));
  afterAll(() => redis.stop());

  it.each([
    ['CONFIG', 'GET', 'port'],
    ['KEYS', '*'],
    ['CLIENT', 'LIST'],
    ['PSUBSCRIBE', '*'],
    ['FLUSHALL'],
  ])('may not run %s', async (command, ...args) => {
    const client = new Redis(redis.url);
    onTestFinished(() => client.disconnect());
    await expect(client.call(command, ...args)).rejects.toThrow('NOPERM');
  });

  it('caches', async () => {
    const { reader } = await expectCaching(redis.url, 'shop');
    await reader.hold(1);
    await reader.cache.clear();
    expect((await reader.cache.explain('row', 1)).state).toBe('invalidated');
  });

  storeContract(
    () => openStore(redis.url, { prefix: `shop:${++stores}` }),
    (store, ms) => ageQueues([redis], store, ms),
  );

  it.each(['+info', '+time', '+subscribe', '+publish', '+eval', '&shop:*', '~shop:*'])(
    'is refused at start-up without %s',
    async (rule) => {
      const { url } = await forTest(start(rule));
      expect(await reasonOfRefusal(url)).toMatch(/^Redis refuses the cache's connection: /);
    },
  );
});

describe('on one server', () => {
  let redis: RedisServer;
  beforeAll(async () => void (redis = await startRedis()));
  afterAll(() => redis.stop());

  it('keeps to its database number, also in its messages', async () => {
    const { reader } = await expectCaching(`${redis.url}/3`, 'numbered');
    expect(Object.keys(parseInfo(await redis.admin.info('keyspace')))).toEqual(['db3']);

    const neighbour = await new Shop({ ...PATIENT, prefix: 'numbered' }).join({
      redis: `${redis.url}/4`,
    });
    expect(await neighbour.read(1)).toBe(0);
    expect(await reader.read(1)).toBe(1);
    expect(await redis.admin.pubsub('CHANNELS', 'numbered:*:invalidate')).toHaveLength(2);
  });

  it('refuses a database number that the server does not have', async () => {
    expect(await reasonOfRefusal(`${redis.url}/99`)).toMatch(/DB index is out of range/);
  });

  it("refuses the app's own client if its keyPrefix is a hash tag", async () => {
    const client = new Redis({ ...redis.options, keyPrefix: '{app}:', lazyConnect: true });
    expect(await reasonOfRefusal(client)).toMatch(/keyPrefix has braces/);
  });
});

describe('on every topology', () => {
  let redis: RedisServer, set: SentinelSet, cluster: RedisCluster;
  beforeAll(async () => {
    [redis, set, cluster] = await Promise.all([
      startRedis(),
      startSentinel({ downAfter: 60_000 }),
      startCluster({ replicas: false, nodeTimeout: 60_000 }),
    ]);
  }, 180_000);
  afterAll(() => Promise.all([redis.stop(), set.stop(), cluster.stop()]));

  describe.each([
    [5, Redis5 as unknown as typeof Redis, Cluster5 as unknown as typeof Cluster],
    [6, Redis, Cluster],
  ])("the app's own ioredis %i client", (_, Single, Sharded) => {
    const own = { keyPrefix: 'app:', enableAutoPipelining: true };

    it.each([
      ['one server', () => new Single({ ...redis.options, ...own }), () => [redis]],
      ['Sentinel', () => new Single({ ...set.options, ...own }), () => [set.primary]],
      ['Cluster', () => new Sharded(cluster.options.cluster, own), () => cluster.nodes],
    ])('works on %s, keeps its keyPrefix, and is left open', async (_, connect, primaries) => {
      const client = connect();
      onTestFinished(() => client.disconnect());
      const { shop, reader, writer } = await expectCaching(client);

      const keys = await Promise.all(
        primaries().map(({ admin }) => admin.keys(`*${shop.prefix}*`)),
      );
      const starts = keys.flat().map((key) => key.split(shop.prefix)[0]);
      expect(new Set(starts)).toEqual(new Set(['app:']));

      await Promise.all([reader.app.close(), writer.app.close()]);
      expect(await client.ping()).toBe('PONG');
    });
  });

  it.each(['Sentinel', 'Cluster'])('works on %s as the ACL user of the docs', async (topology) => {
    const [options, nodes] =
      topology === 'Cluster' ? [cluster.options, cluster.nodes] : [set.options, [set.primary]];
    for (const { admin } of nodes)
      await admin.call('ACL', 'SETUSER', 'cache', 'on', '>secret', ...RULES);
    await expectCaching({ ...options, username: 'cache', password: 'secret' }, 'shop');

    const clients = await Promise.all(nodes.map(({ admin }) => admin.client('LIST')));
    expect(clients).toEqual(nodes.map(() => expect.stringContaining('user=cache')));
  });

  it('spreads entries evenly over shards, also the variants of one key', async () => {
    class Pages {
      @Cached({ name: 'page', key: (list) => list })
      async find(_list: number, page: number) {
        return page;
      }
    }
    const shop = new Shop({ ...PATIENT, redis: cluster.options }, { providers: [Pages] });
    const { app, read } = await shop.join();
    await Promise.all(range(1500).map(read));
    await Promise.all(range(1500).map((n) => app.get(Pages).find(1, n)));

    for (const name of ['row', 'page']) {
      for (const { admin } of cluster.nodes) {
        const { length } = await admin.keys(`*:v:{${name}:*`);
        expect(length, name).toBeGreaterThan(425);
        expect(length, name).toBeLessThan(575);
      }
    }
  });

  it('splits a batch of reads by slot', async () => {
    const shop = new Shop({ ...PATIENT, redis: cluster.options, local: false });
    const { read } = await shop.join();
    for (const id of range(300)) shop.rows.set(id, id);
    await Promise.all(cluster.nodes.map(({ admin }) => admin.config('RESETSTAT')));

    for (const round of ['misses', 'hits']) {
      expect(await Promise.all(range(300).map(read)), round).toEqual(range(300));
    }
    expect(shop.loads).toBe(300);
    for (const { admin } of cluster.nodes) {
      expect(await admin.info('errorstats')).not.toMatch(/CROSSSLOT|MOVED/);
    }
  });

  it('invalidates a key while its slot moves, and then caches it again', async () => {
    const { reader, writer } = await expectCaching(cluster.options);
    let writing!: Promise<number>;
    await reader.hold(1);
    await cluster.moveSlot(await cluster.slotOf('{row:1}'), {
      midway: async () => void (writing = writer.write(1)),
    });
    expect(await writing).toBe(2);
    expect([await reader.read(1), await writer.read(1)]).toEqual([2, 2]);
    expect(await reader.hold(1)).toBe(2);
  });
});
