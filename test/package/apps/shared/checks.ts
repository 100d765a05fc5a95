import assert from 'node:assert/strict';
import { NestFactory } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { CdcModule, decodeChangeMessage, postgresWal } from 'nestjs-breakwater/cdc';
import { CachingTestingModule, TestCache } from 'nestjs-breakwater/testing';
import { db, Product, Products, ShopModule } from './shop.js';

export async function twoInstancesOnRedis(): Promise<void> {
  const start = async () => {
    const app = await NestFactory.create(ShopModule, { logger: false, abortOnError: false });
    await app.listen(0, '127.0.0.1');
    return app;
  };
  const [reader, writer] = await Promise.all([start(), start()]);
  try {
    const url = `${await reader.getUrl()}/products/1`;
    const read = async () => {
      const response = await fetch(url);
      const { name } = (await response.json()) as Product;
      return { name, hit: /\bhit\b/.test(response.headers.get('cache-status') ?? '') };
    };
    await read();
    assert.deepEqual(await read(), { name: 'Anchor', hit: true });

    const { loads } = db;
    const product = await writer.get(Products).find(1);
    assert.deepEqual(product, new Product(1, 'Anchor', new Date(0)));
    assert.equal(db.loads, loads);

    const written = await fetch(`${await writer.getUrl()}/products/1`, {
      method: 'PUT',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ name: 'Buoy' }),
    });
    assert.equal(written.status, 200);
    assert.equal((await read()).name, 'Buoy');
  } finally {
    await Promise.all([reader.close(), writer.close()]);
  }
}

export async function theTestingModule(): Promise<void> {
  const builder = Test.createTestingModule({ imports: [ShopModule] });
  const module = await CachingTestingModule.override(builder).compile();
  await module.init();
  const find = () => module.get(Products).find(1);
  const cache = new TestCache(module);
  await cache.expectLoad(find);
  await cache.expectHit(find);
  await cache.advance('10m');
  await cache.expectLoad(find);
  await module.close();
}

export async function changeCaptureWithoutItsPeers(): Promise<void> {
  const value = '{"database":"shop","table":"products","type":"DELETE","data":[{"id":"1"}]}';
  assert.deepEqual(decodeChangeMessage({ value }), [
    { kind: 'row', table: 'shop.products', before: { id: '1' } },
  ]);

  const module = await Test.createTestingModule({
    imports: [
      CachingTestingModule.forRoot(),
      CdcModule.forRoot({
        // With no driver it cannot connect, so any address of ours will do.
        source: postgresWal(`postgres://${new URL(process.env.REDIS_URL!).host}/shop`),
        tables: { 'public.products': { name: 'product', key: (row) => row.id } },
      }),
    ],
  }).compile();
  await assert.rejects(module.init(), /npm install pg /);
}
