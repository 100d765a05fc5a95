import { expect, it, onTestFinished, vi } from 'vitest';
import { driveTraffic } from '../../sample-app/demo/traffic.js';
import { serve } from '../nest/app.js';
import { startShop } from './shop.js';

it('drives traffic that the shop accepts and its dashboard shows', async () => {
  const shop = await startShop({});
  onTestFinished(() => shop.stop());
  const stop = new AbortController();
  const statuses: number[] = [];
  await driveTraffic(shop.url, stop.signal, (status) => {
    if (statuses.push(status) === 1000) stop.abort();
  });
  expect(new Set(statuses)).toEqual(new Set([200, 204, 404]));

  const { caches, instances } = (await shop.get('/breakwater/stats')).body;
  for (const name of ['home', 'me', 'price', 'product', 'product-page']) {
    expect(caches[name].hits).toBeGreaterThan(0);
  }
  expect(caches.product.rejected).toBeGreaterThan(0);
  expect(instances[0].writes).toBeGreaterThanOrEqual(5);
});

it('sends none to an app that is not the shop', async () => {
  const { app } = await serve('express', {});
  const onAnswer = vi.fn();
  const driving = driveTraffic(await app.getUrl(), AbortSignal.timeout(5000), onAnswer);
  await expect(driving).rejects.toThrow('not the sample shop');
  expect(onAnswer).not.toHaveBeenCalled();
});
