import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import type { Job } from '../../lib/store/features.js';
import { plainClient } from '../../lib/store/redis/connect.js';
import { RedisStore } from '../../lib/store/redis/redis-store.js';
import { type RedisServer, startRedis } from '../support/servers/index.js';

let redis: RedisServer;
let store: RedisStore;

beforeAll(async () => {
  redis = await startRedis();
  store = new RedisStore({
    client: plainClient(redis.url),
    prefix: 'shop',
    timeouts: { readMs: 20_000, writeMs: 20_000 },
    observer: { failed() {}, recovered() {} },
  });
  await store.open();
});
beforeEach(() => redis.admin.flushall());
afterAll(() => store.close().then(() => redis.stop()));

const push = (id: string) => store.jobs.push('price', id, Buffer.from(id), 10);
const take = async () => (await store.jobs.take('price', 60_000)) as Job;

/** The queue's keys, each marked if it would stay for ever. */
async function keys() {
  const describe = async (key: string) =>
    key.split(':').at(-1) + ((await redis.admin.pttl(key)) === -1 ? ' (for ever)' : '');
  return (await Promise.all((await redis.admin.keys('*{price}*')).map(describe))).sort();
}

it('gives each key of a queue an expiry, at every step of a job', async () => {
  await push('1');
  expect(await keys()).toEqual(['jobs', 'waiting']);
  const job = await take();
  expect(await keys()).toEqual(['due', 'jobs']);
  await push('1');
  await store.jobs.finish('price', job, { status: 'dead', reason: 'Error' });
  expect(await keys()).toEqual(['dead', 'jobs', 'waiting']);
  await store.jobs.finish('price', await take(), { status: 'failed', retryInMs: 0 });
  expect(await keys()).toEqual(['dead', 'due', 'jobs']);
  await store.jobs.finish('price', await take(), { status: 'done' });
  expect(await keys()).toEqual(['dead']);
});

it('does so for payloads that are stored after the earlier ones were evicted', async () => {
  await push('1');
  await redis.admin.del(await redis.admin.keys('*{price}:jobs'));
  await push('2');
  expect(await keys()).toEqual(['jobs', 'waiting']);
});

it('lists dead letters under the documented key, newest first', async () => {
  const reason = 'It said "no"\n😀';
  for (const id of ['1', '2']) {
    await push(id);
    await store.jobs.finish('price', await take(), { status: 'dead', reason });
  }
  const letters = await redis.admin.lrange('shop:queue1:{price}:dead', 0, -1);
  expect(letters.map((text) => JSON.parse(text))).toEqual(['2', '1'].map((id) => ({ id, reason })));
});
