import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Injectable } from '@nestjs/common';
import { Cached } from 'nestjs-breakwater';
import { expect, it, onTestFinished, vi } from 'vitest';
import { RedisBus } from '../../lib/store/redis/redis-bus.js';
import { instance, sharedRedis } from '../observe/setup.js';
import { freePort, startCluster, startSentinel } from '../support/servers/index.js';
import { breakwater } from './cli.js';

const redis = sharedRedis({ password: 'secret' });

/** A running app, and the command pointed at it. */
async function shop(connection: object | string = redis.server.url, given = connection) {
  let loads = 0;
  @Injectable()
  class Products {
    @Cached({ name: 'pro:duct', tags: ['catalogue'] })
    async find(id: unknown, locale?: string) {
      return { id, text: locale?.repeat(500), load: ++loads };
    }
  }
  const base = redis.options();
  const options = { ...base, redis: connection, prefix: `${base.prefix}[*]` };
  const { app, cache } = await instance(options, { providers: [Products] });
  const env = {
    REDIS_URL: typeof given === 'string' ? given : JSON.stringify(given),
    BREAKWATER_PREFIX: options.prefix,
  };
  const cli = (...args: string[]) => breakwater(args, env);
  return { cache, products: app.get(Products), cli, env };
}

it('stats shows the running instances, and control codes as text', async () => {
  const { products, cli } = await shop();
  for (let i = 0; i < 100; i++) await products.find('\x1b[2J');
  await expect
    .poll(async () => (await cli('STATS', '--json')).json())
    .toMatchObject({ instances: [{ pid: process.pid }], caches: { 'pro:duct': { hits: 99 } } });
  const { code, stdout } = await cli('stats');
  expect(code).toBe(0);
  expect(stdout).toMatch(/^pro:duct +100 +99\.0%/m);
  expect(stdout).toContain('\\u001b[2J');
});

it('keys lists the largest entries and totals all, under its prefix alone', async () => {
  const { cache, products, cli, env } = await shop();
  await redis.server.admin.set(`${env.BREAKWATER_PREFIX.replace('[*]', '*')}:v:{a:1}:n`, 'other');
  await cache.warm('price', () => Array.from({ length: 2500 }, (_, i) => [i, i] as const));
  await products.find('a b', 'de');

  expect((await cli('keys', '--limit', ' 2', '--json')).json()).toMatchObject({
    largest: [{ cache: 'pro:duct', key: 'a b' }, { variant: 'number' }],
    caches: [
      { cache: 'price', entries: 2500 },
      { cache: 'pro:duct', entries: 1 },
    ],
  });
  const { stdout } = await cli('keys', 'pro:duct');
  expect(stdout).toMatch(/^pro:duct +a b +\S+ +1\.\d KiB +\dm$/m);
  expect(stdout).not.toContain('price');
});

it.each([
  [7, '7'],
  ['7', ' 7 '],
  ['a b:c', 'a b:c'],
  [{ page: 2, size: 5 }, '{"size": 5, "page": 2}'],
  [{ page: 2 }, '(page=2)'],
  [{ id: 9007199254740993n }, '{"id":9007199254740993}'],
])('explains and invalidates the key %o, typed as %j', async (key, typed) => {
  const { products, cli } = await shop();
  const read = () => Promise.all([products.find(key), products.find(key, 'de')]);
  const states = async () => (await cli('explain', 'pro:duct', typed, '--json')).json();
  await read();
  expect(await states()).toMatchObject([{ state: 'fresh' }, { state: 'fresh' }]);

  expect(await cli('invalidate', 'pro:duct', typed)).toMatchObject({ code: 0, stderr: '' });
  expect((await states())[0]).toMatchObject({ state: 'invalidated', cause: { by: 'key' } });
  expect((await read()).map(({ load }) => load).sort()).toEqual([3, 4]);
});

it('invalidates a tag, a cache or everything in the memory of a running app', async () => {
  const { products, cli } = await shop();
  let { load } = await products.find(1);
  for (const args of [['--tag', 'catalogue'], ['pro:duct', '--all'], ['--all']]) {
    expect((await cli('invalidate', ...args)).code).toBe(0);
    expect((await products.find(1)).load).toBe(++load);
  }
  expect((await cli('invalidate', 'product', '1')).stderr).toContain('Nothing of "product"');
  expect((await cli('explain', 'pro:duct', '1')).stdout).toMatch(/^fresh: .*\n.*tags catalogue\n$/);
});

it('keeps a key uncached for --settle', async () => {
  const { products, cli } = await shop();
  await products.find(1);
  expect((await cli('invalidate', 'pro:duct', '1', '--settle', '5m')).code).toBe(0);
  expect([(await products.find(1)).load, (await products.find(1)).load]).toEqual([2, 3]);
});

it('takes the longest `settle` of the running instances, unless --settle is given', async () => {
  const { products, cli, env } = await shop();
  await instance({ ...redis.options(), prefix: env.BREAKWATER_PREFIX, settle: '5m' });
  await expect.poll(async () => (await cli('stats', '--json')).json().instances).toHaveLength(2);
  const twice = async (id: number) => [
    (await products.find(id)).load,
    (await products.find(id)).load,
  ];
  await cli('invalidate', 'pro:duct', '1');
  expect(await twice(1)).toEqual([1, 2]);
  await cli('invalidate', 'pro:duct', '2', '--settle', '0');
  expect(await twice(2)).toEqual([3, 3]);
});

it('takes the `leases.membership` of the running instances', async () => {
  const { prefix, ...options } = redis.options();
  await instance({ ...options, prefix, leases: { membership: '10m' } });
  const cli = (...args: string[]) =>
    breakwater([...args, '--redis', redis.server.url, '--prefix', prefix]);
  await expect.poll(async () => (await cli('stats')).code).toBe(0);
  const publish = vi.spyOn(RedisBus.prototype, 'publish').mockRejectedValueOnce(new Error('seen'));
  onTestFinished(() => publish.mockRestore());
  await cli('invalidate', '--all');
  expect(publish).toHaveBeenCalledWith(expect.anything(), expect.anything(), 600_000);
});

it('waits out --membership where Redis knows of no members', async () => {
  const startedAt = performance.now();
  const where = ['--redis', redis.server.url, '--prefix', 'flushed'];
  await breakwater(['invalidate', '--all', '--membership', '2s', ...where]);
  expect(performance.now() - startedAt).toBeGreaterThan(1900);
});

it.each([['stats'], ['keys'], ['explain', 'a', '1'], ['invalidate', 'a', '1']])(
  '%s fails for a prefix that is not in use',
  async (...args) => {
    const result = await breakwater([...args, '--redis', redis.server.url, '--prefix', 'typo']);
    expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('typo') });
  },
);

it('does not take its own write for a sign that a prefix or a cache exists', async () => {
  const { cli } = await shop();
  await expect.poll(async () => (await cli('stats')).code).toBe(0);
  for (let attempt = 0; attempt < 2; attempt++) {
    const elsewhere = await cli(
      'invalidate',
      '--all',
      '--prefix',
      'mistyped',
      '--membership',
      '50',
    );
    expect(elsewhere.code).toBe(1);
    expect((await cli('invalidate', 'product', '--all')).stderr).toContain('Nothing of "product"');
  }
});

it('works on a Cluster from the address of one node', async () => {
  const cluster = await startCluster({ replicas: false });
  onTestFinished(() => cluster.stop());
  const { products, cli } = await shop(cluster.options, cluster.nodes[0]!.url);
  for (let id = 0; id < 30; id++) await products.find(id);
  expect((await cli('keys', '--json')).json().caches).toMatchObject([{ entries: 30 }]);
  expect((await cli('invalidate', 'pro:duct', '0')).code).toBe(0);
  expect((await products.find(0)).load).toBe(31);

  const aboutCluster = async () => (await cli('doctor', '--json')).json().slice(3 * 9);
  expect(await aboutCluster()).toMatchObject([{ level: 'ok' }, { level: 'ok' }]);
  const { primary } = cluster.shards[0]!;
  // The hash tag `b` is in the first shard.
  await primary.admin.mset(Array.from({ length: 2000 }, (_, i) => [`{b}${i}`, 1]).flat());
  expect((await aboutCluster())[1]).toMatchObject({
    level: 'warning',
    message: expect.stringContaining(`:${primary.port} holds 2,0`),
  });
});

it('works through Sentinel, given as JSON', async () => {
  const sentinel = await startSentinel();
  onTestFinished(() => sentinel.stop());
  const { products, cli } = await shop(sentinel.options);
  await products.find(1);
  expect((await cli('explain', 'pro:duct', '1')).stdout).toMatch(/^fresh/);
  expect((await cli('doctor')).stdout).toMatch(/ok +replication +1 replica\(s\), all in step/);
});

it('says why Redis cannot be used, with no password', async () => {
  const refused = `redis://:secret@127.0.0.1:${await freePort()}`;
  for (const [url, reason] of [
    [refused, 'ECONNREFUSED'],
    [redis.server.url.replace('secret', 'secret2'), 'WRONGPASS'],
  ] as const) {
    const { code, stderr } = await breakwater(['stats', '--redis', url, '--prefix', 'shop']);
    expect([code, stderr]).toEqual([3, expect.stringContaining(reason)]);
    expect(stderr).not.toMatch(/secret|\n./);
  }
  expect((await breakwater(['stats', '--redis', refused])).stderr).toContain('--prefix');
});

it('ends by itself as a process, with its exit code', async () => {
  const { products, env } = await shop();
  await products.find(1);
  const spawn = (...args: string[]) =>
    promisify(execFile)(process.execPath, ['--import', 'tsx', 'lib/cli/main.ts', ...args], { env });
  expect((await spawn('invalidate', '--all')).stdout).toContain('Invalidated everything');
  await expect(spawn('doctor', '--strict')).rejects.toMatchObject({ code: 1 });
});
