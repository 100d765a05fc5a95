import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, expect, it } from 'vitest';
import { deploy } from '../store/deployments.js';
import { type RedisServer, replicating, startRedis, until } from '../support/servers/index.js';
import { forTest, muteLogs, PATIENT, range, Shop } from './shop.js';

const IDS = range(200);
const OPTIONS = { timeout: { read: '2s', write: '5s' }, leases: PATIENT.leases } as const;
const ORIGIN = { concurrency: 5, wait: '1m' } as const;

beforeEach(() => void muteLogs());

type App = Awaited<ReturnType<Shop['join']>>;

const readAll = (app: App) => Promise.all(IDS.map(app.read));
const writeAll = (app: App) => Promise.all(IDS.map(app.write));
const valuesOn = async ({ admin }: RedisServer) => (await admin.keys('*:v:{row:*')).length;

/** Has the cold start read every row anew, within the origin's limit, and caching resume. */
async function expectFreshRows(shop: Shop, app: App) {
  shop.peak = 0;
  shop.whileLoading = () => sleep(1);
  expect(await readAll(app)).toEqual(IDS.map(() => 1));
  expect(shop.peak).toBe(ORIGIN.concurrency);
  expect(await app.hold(0)).toBe(1);
}

it('brings back no invalidated value after a restart from an old snapshot', async () => {
  const redis = await forTest(startRedis());
  const shop = new Shop({ ...OPTIONS, redis: redis.url, origin: ORIGIN });
  const app = await shop.join();
  await readAll(app);
  await redis.admin.save();
  await writeAll(app);

  await redis.restart();
  expect(await valuesOn(redis)).toBe(IDS.length);
  // An instance that starts now has no memory of what Redis was before.
  await expectFreshRows(shop, await shop.join());
  await app.joined();
  expect(await readAll(app)).toEqual(IDS.map(() => 1));
});

it.each(['sentinel', 'cluster'] as const)(
  'brings back no invalidated value when %s promotes a replica that is behind',
  { timeout: 180_000 },
  async (topology) => {
    const deployment = await forTest(
      topology === 'cluster' ? deploy.cluster({ nodeTimeout: 15_000 }) : deploy.sentinel(),
    );
    const shop = new Shop({ ...OPTIONS, redis: deployment.redis, origin: ORIGIN });
    const [reader, writer] = await Promise.all([shop.join(), shop.join()]);
    await readAll(reader);
    const { primary, replica } = deployment.pairs()[0]!;
    const cached = await valuesOn(primary);
    expect(cached).toBeGreaterThan(ORIGIN.concurrency);
    await expect.poll(() => valuesOn(replica!)).toBe(cached);

    await replica!.admin.config('SET', 'masterauth', 'wrong');
    await primary.admin.call('CLIENT', 'KILL', 'TYPE', 'replica');
    await writeAll(writer);
    await deployment.failover!({ crash: true });
    expect(await valuesOn(replica!)).toBe(cached);

    await until('writes work again', () => reader.write(-1));
    await reader.joined();
    await expectFreshRows(shop, reader);
    await until('writes work again', () => writer.write(-1));
    await writer.write(0);
    expect(await reader.read(0)).toBe(2);
  },
);

it('is stale on an old primary that still takes writes, but only until it is demoted', async () => {
  const [old, promoted] = await Promise.all([forTest(startRedis()), forTest(startRedis())]);
  const shop = new Shop(OPTIONS);
  const [leftBehind, writer] = await Promise.all([
    shop.join({ redis: old.url }),
    shop.join({ redis: promoted.url }),
  ]);
  await leftBehind.hold(1);
  await writer.write(1);
  expect(await leftBehind.read(1)).toBe(0);

  await old.admin.replicaof(promoted.host, promoted.port);
  await sleep(OPTIONS.leases.membership + 50);
  expect(await leftBehind.read(1)).toBe(1);
});

it('leaves no connection open after a Cluster node has cut one that was being checked', async () => {
  const { redis, cluster } = await forTest(
    deploy.cluster({ replicas: false, nodeTimeout: 60_000 }),
  );
  const shop = new Shop({ redis, local: false, timeout: { write: '1m' } });
  const { app, read, joined } = await shop.join();
  const { primary } = await cluster!.shardOf('{row:1}');

  primary.freeze();
  const cutting = primary.admin.call('CLIENT', 'KILL', 'TYPE', 'normal');
  // The read times out, which starts a check of the connection.
  await read(1);
  primary.thaw();
  await cutting;
  await joined();

  await app.close();
  await expect.poll(() => primary.admin.info('clients')).toMatch(/connected_clients:1\s/);
});

it('lets instances converge when a first replica changes the replication id', async () => {
  const [redis, replica] = await Promise.all([forTest(startRedis()), forTest(startRedis())]);
  const shop = new Shop({ ...OPTIONS, redis: redis.url });
  const early = await shop.join();
  await early.hold(1);
  const replicationId = async () => /master_replid:\w+/.exec(await redis.admin.info())![0];
  const before = await replicationId();

  await replica.admin.replicaof(redis.host, redis.port);
  await replicating(replica);
  expect(await replicationId()).not.toBe(before);
  const late = await shop.join();

  // They may disagree on the id for a moment, and no write may be missed meanwhile.
  for (const round of range(20)) {
    const [writer, reader] = round % 2 ? [early, late] : [late, early];
    await reader.read(1);
    const version = await writer.write(1);
    expect(await reader.read(1)).toBe(version);
  }
  let id = 1;
  await until('one instance reads what the other has stored', async () => {
    await early.read(++id);
    return late.cache.get('row', id);
  });
});
