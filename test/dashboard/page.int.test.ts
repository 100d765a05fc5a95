import { CacheService } from 'nestjs-breakwater';
import { CacheDashboardModule, LoopbackGuard } from 'nestjs-breakwater/dashboard';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { serve, type Platform } from '../nest/app.js';
import { instance, sharedRedis } from '../observe/setup.js';
import { startRedis } from '../support/servers/index.js';
import { launchChromium } from './browser.js';

const redis = sharedRedis();
let browser: Browser;
beforeAll(async () => void (browser = await launchChromium()));
afterAll(() => browser.close());

/** Serves the dashboard, and opens it. */
async function open(caching = redis.options(), platform: Platform = 'express') {
  const imports = [CacheDashboardModule.forRoot({ guard: LoopbackGuard })];
  const { app } = await serve(platform, { imports, caching });
  const url = await app.getUrl();
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  const [errors, requests] = [[] as string[], [] as string[]];
  page.on('pageerror', ({ message }) => errors.push(message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('request', (request) => requests.push(request.url()));
  await page.goto(`${url}/breakwater`);
  const text = (selector: string) => expect.poll(() => page.locator(selector).innerText());
  const press = (name: string) => page.getByRole('button', { name, exact: true }).click();
  return { cache: app.get(CacheService), url, page, errors, requests, text, press };
}

it('charts and lists the whole fleet as it works, with nothing from elsewhere', async () => {
  const options = redis.options();
  const other = await instance(options);
  const { cache, url, page, errors, requests, text } = await open(options);
  await text('#status').toBe('Live · 2 instances');
  await text('#caches').toContain('No cache has been used yet');

  for (const each of [cache, other.cache]) {
    for (let i = 0; i < 100; i++) await each.getOrLoad('product', 7, async () => 'secret');
  }
  await text('#caches').toMatch(/product\s+200\s+99\.5%/);
  await text('#hot-keys').toMatch(/product\s+7\s/);
  await text('#instances').toMatch(/healthy[^]*healthy/);
  await text('#queue').toMatch(/Reload jobs\s+0/);
  for (const chart of ['#hit-ratio', '#latency', '#origin']) {
    await expect.poll(() => page.locator(`${chart} .line`).count()).toBeGreaterThanOrEqual(2);
  }
  expect(await page.locator('main').innerHTML()).not.toMatch(/secret|NaN|undefined/);
  expect(requests.filter((each) => !each.startsWith(`${url}/breakwater`))).toEqual([]);
  expect(errors).toEqual([]);
});

it('explains and invalidates a key on every instance, and shows markup as text', async () => {
  const options = redis.options();
  const other = await instance(options);
  const { page, errors, text, press } = await open(options, 'fastify');
  const [name, key] = ['<u>name</u>', '<img src=x> & "key"'];
  let loads = 0;
  const read = () => other.cache.getOrLoad(name, key, async () => ++loads, { tags: ['<u>tag'] });
  for (let i = 0; i < 100; i++) await read();

  await press(key);
  await text('#answer').toMatch(/^fresh [^]*tags <u>tag/);
  await text('#caches').toContain(name);
  await press('Invalidate');
  await text('#answer').toContain(`Key ${key} of "${name}" is dropped`);
  await press('Explain');
  await text('#answer').toMatch(/^invalidated .* by a write to its key/);
  expect(await read()).toBe(2);
  expect(await page.locator('img, u').count()).toBe(0);
  expect(errors).toEqual([]);
});

it('asks before it drops a whole cache', async () => {
  const { cache, page, text, press } = await open();
  let loads = 0;
  const read = () => cache.getOrLoad('product', 1, async () => ++loads);
  await read();
  await page.getByLabel('Cache').fill('product');
  page.once('dialog', (dialog) => dialog.dismiss());
  await press('Invalidate');
  expect(await read()).toBe(1);
  page.once('dialog', (dialog) => dialog.accept());
  await press('Invalidate');
  await text('#answer').toContain('Every entry of "product" is dropped');
  expect(await read()).toBe(2);
});

it('warns of a cache that no instance knows', async () => {
  const options = redis.options();
  const other = await instance(options);
  await other.cache.getOrLoad('product', 1, async () => 1);
  const { page, text, press } = await open(options);
  await page.getByLabel('Key').fill('1');
  for (const [name, answer] of [
    ['prodcut', 'Nothing of "prodcut" is cached'],
    ['product', 'Key 1 of "product" is dropped'],
  ] as const) {
    await page.getByLabel('Cache').fill(name);
    await press('Invalidate');
    await text('#answer').toContain(answer);
  }
});

it('says so when Redis is down, and does not claim to have invalidated', async () => {
  const server = await startRedis();
  onTestFinished(() => server.stop());
  const timeout = { read: 2000, write: 2000 };
  const { page, text, press } = await open({ ...redis.options(), redis: server.url, timeout });
  await text('#status').toBe('Live · 1 instance');
  await server.stop();
  await text('#status').toMatch(/unavailable/i);
  await page.getByLabel('Cache').fill('product');
  await page.getByLabel('Key').fill('1');
  await press('Explain');
  await text('#answer').toMatch(/unavailable/i);
  await press('Invalidate');
  await text('#answer').toMatch(/^failed .*unavailable/i);
});
