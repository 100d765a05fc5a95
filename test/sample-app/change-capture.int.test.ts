import { expect, it, onTestFinished } from 'vitest';
import { readConfig } from '../../sample-app/config.js';
import { startPostgres, startRedis } from '../support/servers/index.js';
import { startShop } from './shop.js';

it('shows plain SQL on every instance under CHANGE_CAPTURE', { timeout: 120_000 }, async () => {
  const [redis, postgres] = await Promise.all([startRedis(), startPostgres()]);
  onTestFinished(async () => void (await Promise.all([redis.stop(), postgres.stop()])));
  const env = { REDIS_URL: redis.url, DATABASE_URL: postgres.url, CHANGE_CAPTURE: 'on' };
  const shops = await Promise.all([startShop(readConfig(env)), startShop(readConfig(env))]);
  onTestFinished(async () => void (await Promise.all(shops.map((shop) => shop.stop()))));

  const look = (path: string) => Promise.all(shops.map((shop) => shop.get(path, { as: 'bob' })));
  const shows = (path: string, body: object) =>
    expect.poll(() => look(path)).toMatchObject([{ body }, { body }]);
  const hit = { cacheStatus: expect.stringMatching(/; *hit\b/) };

  // The first round may be served by the drop of all caches with which capture begins.
  for (const priceCents of [1, 2]) {
    await look('/prices/1');
    await expect.poll(() => look('/products/1')).toMatchObject([hit, hit]);
    await postgres.admin.query('UPDATE sample_shop.products SET price_cents = $1 WHERE id = 1', [
      priceCents,
    ]);
    await shows('/products/1', { priceCents });
    await shows('/prices/1', { priceCents });
  }

  await expect.poll(() => look('/me')).toMatchObject([hit, hit]);
  await postgres.admin.query("DELETE FROM sample_shop.grants WHERE user_name = 'bob'");
  await shows('/me', { permissions: [] });

  // Electing who reads the log, or builds the Bloom filter, is no lock wait of the app's.
  const idle = { locks: { acquired: 0, failed: 0 } };
  await shows('/breakwater/stats', { instances: [idle, idle] });
});
