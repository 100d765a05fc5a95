import { randomUUID } from 'node:crypto';
import type { CachingModuleOptions } from 'nestjs-breakwater';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { forTest, PATIENT } from '../redis/shop.js';
import { type Instance, startInstance } from '../support/fleet/index.js';
import { type RedisServer, startProxy, startRedis, subscribers } from '../support/servers/index.js';
import type fixture from './processes.fixture.js';

type App = Instance<typeof fixture>;

let redis: RedisServer;
let database: RedisServer;

beforeAll(async () => void ([redis, database] = await Promise.all([startRedis(), startRedis()])));
afterAll(() => Promise.all([redis.stop(), database.stop()]));

function launch(caching: CachingModuleOptions) {
  return startInstance<typeof fixture>(new URL('./processes.fixture.ts', import.meta.url), {
    caching: { redis: redis.url, prefix: 'shop', ...caching },
    database: database.url,
  });
}

async function launchForTest(caching: CachingModuleOptions) {
  const app = await launch(caching);
  onTestFinished(app.kill);
  return app;
}

const loadsOf = async (id: number) => Number(await database.admin.get(`loads:${id}`));

describe('four processes on one Redis', () => {
  const leases = { ...PATIENT.leases, fence: '2s', fill: '1m' } as const;
  let fleet: App[];
  let proxy: Awaited<ReturnType<typeof startProxy>>;
  const everywhere = <T>(command: (app: App) => Promise<T>) => Promise.all(fleet.map(command));

  beforeAll(async () => {
    proxy = await startProxy(redis.port);
    const urls = [proxy.url, redis.url, redis.url, redis.url];
    fleet = await Promise.all(urls.map((url) => launch({ ...PATIENT, leases, redis: url })));
  }, 180_000);

  afterAll(async () => {
    await everywhere(({ kill }) => kill());
    await proxy.stop();
  });

  it('loads once for 1,000 concurrent readers of a cold key', async () => {
    await database.admin.set('1', 7);
    await everywhere(({ call }) => call.hold(0));
    await everywhere(({ call }) => call.pauseLoads('loading'));
    await everywhere(({ call }) => call.sendCrowd(1, 250));
    // The lease ends in a plus sign once another process waits for it.
    await expect.poll(() => redis.admin.get('shop:l:{row:1}:n')).toMatch(/\+$/);
    for (const app of fleet) app.open('loading');
    expect((await everywhere(({ call }) => call.crowd())).flat()).toEqual(Array(1000).fill(7));
    expect(await loadsOf(1)).toBe(1);
  });

  it('serves nothing stale from an instance whose subscriber has gone silent', async () => {
    const [deaf, writer] = fleet as [App, App];
    onTestFinished(proxy.heal);
    expect(await deaf.call.hold(2)).toBe(0);
    proxy.silence({ match: subscribers });
    for (let version = 1; version <= 10; version++) {
      await writer.call.update(2);
      expect(await deaf.call.find(2)).toBe(version);
    }
    proxy.heal();
    expect(await deaf.call.hold(2)).toBe(10);
  });

  it('serves nothing stale from an instance that was frozen during the write', async () => {
    const [frozen, writer] = fleet as [App, App];
    onTestFinished(proxy.heal);
    expect(await frozen.call.hold(3)).toBe(0);
    // Held back, the invalidation cannot overtake the read when the process wakes.
    proxy.silence({ match: subscribers });
    frozen.freeze();
    await writer.call.update(3);
    const reading = frozen.call.find(3);
    frozen.thaw();
    expect(await reading).toBe(1);
  });

  // Last, since it leaves three processes.
  it('serves nothing stale after a writer is killed between its commit and its return', async () => {
    expect(await everywhere(({ call }) => call.hold(4))).toEqual([0, 0, 0, 0]);
    const writer = fleet.pop()!;
    const writing = writer.call.update(4, { before: 'begun', after: 'committed' });
    await writer.next('begun');
    // Without a fence, these reads would put the old row back.
    await expect.poll(() => loadsAfterReading(4)).toBe(3);
    writer.open('begun');
    await writer.next('committed');
    await Promise.all([writer.kill(), expect(writing).rejects.toThrow('SIGKILL')]);

    expect(await everywhere(({ call }) => call.find(4))).toEqual([1, 1, 1]);
    expect(await everywhere(({ call }) => call.hold(4))).toEqual([1, 1, 1]);
  });

  async function loadsAfterReading(id: number) {
    const before = await loadsOf(id);
    await everywhere(({ call }) => call.find(id));
    return (await loadsOf(id)) - before;
  }
});

it('is stale for no longer than the ttl when a fence is lost together with its writer', async () => {
  const options = { ...PATIENT, prefix: randomUUID(), ttl: '3s', refreshAhead: false } as const;
  const [reader, writer] = await Promise.all([launchForTest(options), launchForTest(options)]);
  const writing = writer.call.update(5, { before: 'begun', after: 'committed' });
  await writer.next('begun');
  await redis.admin.flushall();
  expect(await reader.call.hold(5)).toBe(0);
  writer.open('begun');
  await writer.next('committed');
  await Promise.all([writer.kill(), expect(writing).rejects.toThrow('SIGKILL')]);

  expect(await redis.admin.pttl(`${options.prefix}:v:{row:5}:n`)).toBeLessThanOrEqual(3000);
  await expect.poll(() => reader.call.find(5)).toBe(1);
});

describe('app.close() lets the process end by itself', () => {
  const STATES: Record<string, (server: RedisServer, app: App) => unknown> = {
    'with Redis up': () => {},
    'with Redis killed': (server) => server.kill(),
    'with Redis frozen': (server) => server.freeze(),
    'in the middle of a background reload': (_, app) => app.call.strandRefresh(),
  };

  it.each(Object.keys(STATES))('%s', async (state) => {
    const server = await forTest(startRedis());
    const app = await launchForTest({ redis: server.url, timeout: { read: '2s' } });
    await app.call.hold(6);
    await STATES[state]!(server, app);
    await app.stop();
    expect(await app.exited).toBe(0);
  });
});
