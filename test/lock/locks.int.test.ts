import { Injectable } from '@nestjs/common';
import {
  CacheService,
  CacheUnavailableError,
  type CachingModuleOptions,
  Locked,
  LockLostError,
  LockTimeoutError,
} from 'nestjs-breakwater';
import { describe, expect, it, onTestFinished } from 'vitest';
import { provide, start } from '../nest/app.js';
import { Gate, settled } from '../support/engine/index.js';
import { startRedis } from '../support/servers/index.js';
import { onBothStores } from '../writes/stores.js';

const NOW = { wait: 0 };

onBothStores((pair) => {
  it('has one holder at a time, with tokens that only grow', async () => {
    const instances = await pair();
    const tokens: number[] = [];
    let count = 0;
    const increment = (n: number) =>
      instances[n % 2]!.cache.withLock('r', async ({ token }) => {
        const seen = count;
        await new Promise(setImmediate);
        count = seen + 1;
        tokens.push(token);
      });
    await Promise.all([...Array(60).keys()].map(increment));
    expect(count).toBe(60);
    expect(tokens).toEqual([...new Set(tokens)].sort((x, y) => x - y));
  });

  it('lets other resources go on, and frees the lock when the work throws', async () => {
    const [a, b] = await pair();
    const failing = a.cache.withLock('r', async () => {
      expect(await b.cache.withLock('other', () => 1, NOW)).toBe(1);
      await expect(b.cache.withLock('r', () => 1, NOW)).rejects.toThrow(LockTimeoutError);
      throw new RangeError('No');
    });
    await expect(failing).rejects.toThrow(RangeError);
    expect(await b.cache.withLock('r', () => 1, NOW)).toBe(1);
  });

  it.each([7, 'a b:c%20', 'größe€'])(
    'is one lock for the key %j, however it is taken',
    async (key) => {
      const [a, b] = await pair();
      const options = { name: 'stock', key: (id: unknown) => id };
      const takers = [
        b.writer('Locked', { ...options, ...NOW }, (_: unknown) => 1),
        b.writer('Invalidate', { ...options, lock: NOW }, (_: unknown) => 1),
        b.writer('CachePut', { ...options, lock: NOW, version: () => 1 }, (_: unknown) => 1),
      ];
      await a.cache.withLock(`stock:${key}`, async () => {
        for (const take of takers) {
          await expect(take(key)).rejects.toThrow(LockTimeoutError);
          await expect(take(String(key))).rejects.toThrow(LockTimeoutError);
          expect(await take('another')).toBe(1);
        }
      });
    },
  );

  it('locks the whole name where there is no key', async () => {
    const [a, b] = await pair();
    const locked = b.writer('Locked', { name: 'stock', ...NOW }, (id: number) => id);
    await a.cache.withLock('stock', async () => {
      await expect(locked(1)).rejects.toThrow(LockTimeoutError);
      await expect(b.cache.invalidate({ name: 'stock', all: true, lock: NOW })).rejects.toThrow(
        LockTimeoutError,
      );
    });
  });
});

describe('@Locked', () => {
  @Injectable()
  class Stock {
    constructor(private readonly cache: CacheService) {}

    @Locked({ key: (id) => id })
    async reserve(_id: number | undefined) {
      await settled();
      return this.cache.currentLock();
    }
  }

  it('gives the method its signal and token', async () => {
    const stock = await provide(Stock);
    const [first, second] = await Promise.all([stock.reserve(1), stock.reserve(1)]);
    expect(first?.signal.aborted).toBe(false);
    expect(second?.token).toBeGreaterThan(first!.token);
  });

  it('refuses an undefined key', async () => {
    const stock = await provide(Stock);
    await expect(stock.reserve(undefined)).rejects.toThrow('"Stock.reserve" is undefined');
  });
});

describe('on real servers', () => {
  async function server() {
    const redis = await startRedis();
    onTestFinished(() => redis.stop());
    return redis;
  }

  async function connect(caching: CachingModuleOptions) {
    const app = await start({ caching: { timeout: { read: '2s' }, prefix: 'p', ...caching } });
    return app.get(CacheService);
  }

  it('aborts when Redis dies, keeps the result, and has higher tokens after a restart', async () => {
    const redis = await server();
    const cache = await connect({ redis: redis.url });
    const [token, reason] = await cache.withLock(
      'r',
      async ({ signal, token }) => {
        await redis.kill();
        await expect.poll(() => signal.aborted).toBe(true);
        return [token, signal.reason];
      },
      { lease: 1000.5 },
    );
    expect(reason).toBeInstanceOf(LockLostError);
    await expect(cache.withLock('r', () => 1, NOW)).rejects.toThrow(CacheUnavailableError);
    await redis.restart();
    await expect.poll(() => cache.withLock('r', (lock) => lock.token)).toBeGreaterThan(token);
  });

  it('keeps a quorum lock through the loss of a minority, and no further', async () => {
    const [main, ...voters] = await Promise.all([server(), server(), server(), server()]);
    const options = { redis: main.url, lock: { servers: voters.map(({ url }) => url) } };
    const [a, b] = await Promise.all([connect(options), connect(options)]);
    const gate = new Gate();
    const first = a.withLock('r', ({ token }) => gate.pass().then(() => token), { lease: '1m' });
    await gate.reached;
    await expect
      .poll(() => Promise.all(voters.map(({ admin }) => admin.dbsize())))
      .not.toContain(0);
    await voters[0].restart();
    await expect(b.withLock('r', () => 1, { wait: 300 })).rejects.toThrow(LockTimeoutError);
    await voters[0].kill();
    await gate.open();
    const token = await first;
    expect(await b.withLock('r', (lock) => lock.token)).toBeGreaterThan(token);
    await voters[1].kill();
    await expect(b.withLock('r', () => 1, NOW)).rejects.toThrow(CacheUnavailableError);
  });

  it('refuses an even number of servers', async () => {
    const { url } = await server();
    await expect(connect({ redis: url, lock: { servers: [url, url] } })).rejects.toThrow('odd');
  });
});
