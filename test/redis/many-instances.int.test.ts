import { performance } from 'node:perf_hooks';
import { setImmediate as turn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { Checker } from '../faults/checker.js';
import { startRedis } from '../support/servers/index.js';
import { forTest, PATIENT, range, Shop } from './shop.js';

it('keeps the promise for 50 instances on one Redis, with two connections each', async () => {
  const redis = await forTest(startRedis());
  const shop = new Shop({ timeout: PATIENT.timeout, redis: redis.url });
  const fleet = await Promise.all(range(50).map(() => shop.join()));
  const connections = async () =>
    String(await redis.admin.client('LIST'))
      .trim()
      .split('\n');
  await expect.poll(connections).toHaveLength(2 * fleet.length + 1);
  await Promise.all(fleet.map(({ hold }) => hold(0)));
  expect(shop.loads).toBe(1);

  const checker = new Checker();
  let writing = true;
  const readers = fleet.map(async ({ read }, n) => {
    for (; writing; await turn()) {
      const [key, startedAt] = [n++ % 10, performance.now()];
      checker.read({ key, startedAt, version: await read(key) });
    }
  });
  for (const [n, { write }] of [...fleet, ...fleet].entries()) {
    const version = await write(n % 10);
    checker.write({ key: n % 10, version, returnedAt: performance.now() });
  }
  writing = false;
  await Promise.all(readers);

  const { reads, examples } = checker.judge();
  expect(examples).toEqual([]);
  expect(shop.loads).toBeLessThan(reads / 2);
});
