import { CacheUnavailableError, type CachingModuleOptions } from 'nestjs-breakwater';
import { describe, expect, it } from 'vitest';
import { Gate } from '../support/engine/gate.js';
import { type RedisServer, startProxy, startRedis, subscribers } from '../support/servers/index.js';
import { forTest, muteLogs, PATIENT, range, Shop } from './shop.js';

const OUTAGES = {
  killed: {
    begin: (redis: RedisServer) => redis.kill(),
    end: (redis: RedisServer) => redis.restart(),
  },
  frozen: {
    begin: (redis: RedisServer) => redis.freeze(),
    end: (redis: RedisServer) => redis.thaw(),
  },
};

describe.each(['killed', 'frozen'] as const)('Redis is %s', (outage) => {
  const { begin, end } = OUTAGES[outage];

  it.each(['before the app starts', 'while it runs'])(
    '%s: reads answer, writes are refused, one line is logged, and caching resumes',
    async (when) => {
      const logged = muteLogs();
      const redis = await forTest(startRedis());
      const shop = new Shop({ redis: redis.url });
      const running = when === 'while it runs' ? await shop.join() : undefined;
      await running?.hold(1);
      await begin(redis);
      const app = running ?? (await shop.start());

      for (const id of range(50)) expect(await app.read(id)).toBe(0);
      await expect(app.write(1)).rejects.toThrow(CacheUnavailableError);
      expect(shop.rows.size).toBe(0);
      expect(logged()).toEqual([expect.stringContaining('Redis is unavailable')]);

      await end(redis);
      await app.joined();
      await app.write(1);
      expect(await app.hold(1)).toBe(1);
    },
  );

  it('answers 2,000 distinct keys, and the origin sees at most its limit', async () => {
    muteLogs();
    const redis = await forTest(startRedis());
    const shop = new Shop({ redis: redis.url, origin: { concurrency: 20, wait: '1m' } });
    const app = await shop.join();
    const gate = new Gate();
    shop.whileLoading = () => gate.pass();
    await begin(redis);

    const reading = Promise.all(range(2000).map(app.read));
    await expect.poll(() => app.engine.cache('row').limit.queued).toBe(1980);
    await gate.open();
    expect(await reading).toEqual(Array(2000).fill(0));
    expect(shop).toMatchObject({ loads: 2000, peak: 20 });
  });
});

it('stops waiting for a silent Redis once the circuit is open', async () => {
  muteLogs();
  const redis = await forTest(startRedis());
  const proxy = await forTest(startProxy(redis.port));
  const app = await new Shop({ redis: proxy.url, local: false }).join();
  await redis.admin.config('RESETSTAT');
  proxy.silence({ direction: 'replies' });
  for (const id of range(50)) expect(await app.read(id)).toBe(0);

  // Only the first read was sent.
  expect(await redis.admin.info('commandstats')).toMatch(/cmdstat_mget:calls=1,/);
});

it('takes a blocked event loop for no outage', async () => {
  const redis = await forTest(startRedis());
  const shop = new Shop({ redis: redis.url, local: false, timeout: { read: 1000 } });
  const app = await shop.join();
  await app.read(1);

  const reading = app.read(1);
  await new Promise((resolve) => process.nextTick(resolve));
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
  await reading;
  expect(shop.loads).toBe(1);
});

it.each(['cut', 'silent'])('stops answering from memory when the subscriber is %s', async (how) => {
  muteLogs();
  const redis = await forTest(startRedis());
  const proxy = await forTest(startProxy(redis.port));
  const shop = new Shop({ ...PATIENT, redis: redis.url });
  const [reader, writer] = await Promise.all([shop.join({ redis: proxy.url }), shop.join()]);
  await reader.hold(1);

  proxy.silence({ match: subscribers });
  if (how === 'cut') proxy.cut(subscribers);
  await writer.write(1);
  expect(reader.engine.membership.trusted).toBe(false);
  expect(await reader.read(1)).toBe(1);

  proxy.heal();
  expect(await reader.hold(1)).toBe(1);
});

describe('a fill lease that an outage orphans', () => {
  const leaseOf = (shop: Shop) => `${shop.prefix}:l:{row:1}:n`;

  /** The lease would outlast the test, so a reader that waited it out would hang. */
  async function setUp(timeout: CachingModuleOptions['timeout']) {
    muteLogs();
    const redis = await forTest(startRedis());
    const proxy = await forTest(startProxy(redis.port));
    const shop = new Shop({ redis: proxy.url, timeout, leases: { fill: '1h' } });
    const app = await shop.join();
    return { redis, proxy, shop, app };
  }

  it.each([
    ['is lost with the connection', PATIENT.timeout],
    ['comes too late', { read: 1000 }],
  ])('is given back when the reply that grants it %s', async (how, timeout) => {
    const { redis, proxy, shop, app } = await setUp(timeout);
    const claiming = (sent: string) => sent.includes(leaseOf(shop));
    proxy.silence({ match: claiming, direction: 'replies' });
    const reading = app.read(1);
    await expect.poll(() => redis.admin.exists(leaseOf(shop))).toBe(1);
    if (how === 'comes too late') await reading;
    else proxy.cut(claiming);
    proxy.heal();

    await expect.poll(() => redis.admin.exists(leaseOf(shop))).toBe(0);
    expect([await reading, await app.hold(1)]).toEqual([0, 0]);
  });

  it('is given back when its value could not be stored', async () => {
    const { redis, proxy, shop, app } = await setUp({ read: 1000 });
    shop.whileLoading = async () => {
      proxy.refuse();
      proxy.cut();
    };
    await app.read(1);
    expect(await redis.admin.exists(leaseOf(shop))).toBe(1);
    proxy.heal();
    await expect.poll(() => redis.admin.exists(leaseOf(shop))).toBe(0);
  });
});

it('recovers from SCRIPT FLUSH without failing a call', async () => {
  const redis = await forTest(startRedis());
  const app = await new Shop({ ...PATIENT, redis: redis.url }).join();
  for (const version of [1, 2, 3]) {
    await redis.admin.script('FLUSH');
    await app.write(1);
    expect(await app.hold(1)).toBe(version);
    expect(await app.cache.withLock('row', () => 'held')).toBe('held');
  }
});

it('recovers from READONLY, and never reads from the replica', async () => {
  muteLogs();
  const [redis, other] = await Promise.all([forTest(startRedis()), forTest(startRedis())]);
  const shop = new Shop({ redis: redis.url, local: false });
  const app = await shop.join();
  await app.read(1);

  // With a wrong password the replica never syncs, and keeps the old entry.
  await redis.admin.config('SET', 'masterauth', 'wrong');
  await redis.admin.replicaof(other.host, other.port);
  await expect(app.write(1)).rejects.toThrow(CacheUnavailableError);
  shop.update(1);
  expect(await app.read(1)).toBe(1);

  await redis.admin.replicaof('NO', 'ONE');
  await app.joined();
  expect(await app.read(1)).toBe(1);
  expect(await app.write(1)).toBe(2);
});

it('goes on invalidating when Redis is full and evicts nothing', async () => {
  muteLogs();
  const redis = await forTest(startRedis());
  const shop = new Shop({ ...PATIENT, redis: redis.url });
  const [reader, writer] = await Promise.all([shop.join(), shop.join()]);
  await reader.hold(1);

  await redis.admin.config('SET', 'maxmemory', 1);
  await expect(redis.admin.set('session', 'x')).rejects.toThrow('OOM');
  await writer.write(1);
  expect(await reader.read(1)).toBe(1);

  await redis.admin.config('SET', 'maxmemory', 0);
  expect(await reader.hold(1)).toBe(1);
});
