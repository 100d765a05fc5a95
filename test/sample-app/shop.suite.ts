import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import type { ShopConfig } from '../../sample-app/config.js';
import { startPostgres } from '../support/servers/index.js';
import { startShop, type Shop } from './shop.js';

type StartRedis = () => Promise<{ options: ShopConfig['redis']; stop(): Promise<void> }>;

const HIT = /; *hit\b/;
const FORWARDED = /; *fwd=/;

/**
 * The shop's behaviour over HTTP. With `startRedis` it runs as two instances, started at once on
 * that Redis and one PostgreSQL: `a` writes and `b` reads. Without, both are one embedded instance.
 */
export function describeShop(title: string, startRedis?: StartRedis) {
  describe(title, () => {
    let a: Shop;
    let b: Shop;
    const running: { stop(): Promise<void> }[] = [];

    beforeAll(async () => {
      if (startRedis) {
        const [redis, postgres] = await Promise.all([startRedis(), startPostgres()]);
        running.push(redis, postgres);
        const config = { redis: redis.options, databaseUrl: postgres.url };
        [a, b] = await Promise.all([startShop(config), startShop(config)]);
      } else {
        a = b = await startShop({});
      }
      running.push(...new Set([a, b]));
    }, 120_000);

    afterAll(async () => {
      for (const part of running.reverse()) await part.stop();
    });

    const untilHit = (path: string, as?: string) =>
      expect.poll(async () => (await b.get(path, { as })).cacheStatus).toMatch(HIT);

    const create = async (fields = {}) => {
      const body = { name: 'Sextant', priceCents: 9900, ...fields };
      const created = await a.post('/products', { as: 'alice', body });
      expect(created.status).toBe(201);
      return created.body.id as number;
    };

    describe('products', () => {
      it('seeds once, and pages the list', async () => {
        const { body } = await b.get('/products?page=2&size=3');
        expect(body).toMatchObject({
          page: 2,
          total: 30,
          items: [{ id: 4 }, { id: 5 }, { id: 6 }],
        });
      });

      it('answers a repeated read from the cache, with the same body', async () => {
        const miss = await a.get('/products/1');
        expect(miss.body).toMatchObject({ id: 1, name: 'Brass lantern' });
        expect(miss.cacheStatus).toMatch(FORWARDED);
        await untilHit('/products/1');
        await a.sql(`UPDATE sample_shop.products SET name = 'Unseen' WHERE id = 1`);
        expect((await b.get('/products/1')).body).toEqual(miss.body);
      });

      it('shows each update at once, in the product and in the list', async () => {
        for (const name of ['One', 'Two', 'Three']) {
          await Promise.all([untilHit('/products/2'), untilHit('/products')]);
          await a.patch('/products/2', { as: 'alice', body: { name } });
          expect((await b.get('/products/2')).body.name).toBe(name);
          expect((await b.get('/products')).body.items[1].name).toBe(name);
        }
      });

      it('finds a product that was absent a moment ago, and loses it when it is deleted', async () => {
        const id = (await create()) + 1;
        const statuses = async () => [
          (await b.get(`/products/${id}`)).status,
          (await b.get(`/prices/${id}`)).status,
        ];
        expect(await statuses()).toEqual([404, 404]);
        expect(await create()).toBe(id);
        expect(await statuses()).toEqual([200, 200]);
        expect((await a.delete(`/products/${id}`, { as: 'alice' })).status).toBe(204);
        expect(await statuses()).toEqual([404, 404]);
      });

      it('does not look up an id that the Bloom filter has never seen', async () => {
        let id = 5000;
        const statusOfUnannouncedRow = async () => {
          await a.sql(`INSERT INTO sample_shop.products (id, name, price_cents)
            OVERRIDING SYSTEM VALUE VALUES (${++id}, 'Unannounced', 1)`);
          const { status } = await b.get(`/products/${id}`);
          await a.sql(`DELETE FROM sample_shop.products WHERE id = ${id}`);
          return status;
        };
        await expect.poll(statusOfUnannouncedRow).toBe(404);
      });

      it('takes numbers as text, and trims a name', async () => {
        const id = await create({ name: ' Oar ', priceCents: ' 12 ' });
        expect((await b.get(`/products/${id}`)).body).toMatchObject({
          name: 'Oar',
          priceCents: 12,
        });
      });

      it.each([
        ['/products/abc', 400],
        ['/products/0', 404],
        ['/products/99999999999999999999', 404],
        ['/prices/99999999999', 404],
        ['/products?size=101', 400],
        ['/products?page=first', 400],
        ['/prices', 400],
        ['/prices?ids=1,x', 400],
      ])('answers GET %s with %i', async (path, status) => {
        expect((await b.get(path)).status).toBe(status);
      });

      it.each([
        { name: '' },
        { name: null },
        { name: 'a\0b' },
        { priceCents: -1 },
        { priceCents: '' },
        { id: 9 },
      ])('refuses the change %j and names the field', async (body) => {
        const refused = await a.patch('/products/3', { as: 'alice', body });
        expect(refused.status).toBe(400);
        expect(String(refused.body.message)).toContain(Object.keys(body)[0]);
      });
    });

    describe('permissions', () => {
      it('gives each caller their own /me', async () => {
        await untilHit('/me', 'alice');
        expect((await b.get('/me', { as: 'carol' })).body).toEqual({
          user: 'carol',
          permissions: [],
        });
        expect((await b.get('/me')).status).toBe(401);
      });

      it('applies a revoke and a grant at once', async () => {
        const path = '/users/bob/permissions/products:write';
        const edit = async () =>
          (await b.patch('/products/4', { as: 'bob', body: { name: 'Bell' } })).status;
        expect(await edit()).toBe(200);
        await untilHit('/me', 'bob');

        expect((await a.delete(path, { as: 'alice' })).status).toBe(204);
        expect(await edit()).toBe(403);
        expect((await b.get('/me', { as: 'bob' })).body.permissions).toEqual([]);
        expect((await b.put(path, { as: 'bob' })).status).toBe(403);

        await a.put(path, { as: 'alice' });
        expect(await edit()).toBe(200);
      });
    });

    describe('prices', () => {
      it('are warm from the start, and come in the order asked for', async () => {
        await a.sql('UPDATE sample_shop.products SET price_cents = 0 WHERE id IN (7, 8)');
        expect((await b.get('/prices?ids=8,4000,7')).body).toMatchObject([
          { id: 8, priceCents: 2300 },
          { id: 7, priceCents: 2150 },
        ]);
      });

      it('keep the newest of overlapping changes', async () => {
        const id = await create();
        await untilHit(`/products/${id}`);
        const changes = await Promise.all(
          Array.from({ length: 20 }, (_, i) =>
            (i % 2 ? a : b).put(`/prices/${id}`, { as: 'alice', body: { priceCents: i } }),
          ),
        );
        const newest = changes.find(({ body }) => body.version === 21)!.body;
        expect((await a.get(`/prices/${id}`)).body).toEqual(newest);
        expect((await b.get(`/prices?ids=${id}`)).body).toEqual([newest]);
        expect((await b.get(`/products/${id}`)).body).toMatchObject(newest);
      });
    });

    it('never reserves more than is in stock', async () => {
      const id = await create({ stock: 12 });
      await untilHit(`/products/${id}`);
      const orders = await Promise.all(
        Array.from({ length: 20 }, (_, i) =>
          (i % 2 ? a : b).post(`/products/${id}/reservations`, { body: { quantity: 1 } }),
        ),
      );
      expect(orders.map(({ status }) => status).sort()).toEqual([
        ...Array(12).fill(201),
        ...Array(8).fill(409),
      ]);
      expect((await b.get(`/products/${id}`)).body.stock).toBe(0);
    });

    it('shares one home page, which shows a new product at once', async () => {
      await b.get('/');
      const id = await create();
      expect((await b.get('/')).body.newest[0].id).toBe(id);
      const builtAt = async (shop: Shop) => (await shop.get('/')).body.builtAt;
      await expect.poll(async () => (await builtAt(a)) === (await builtAt(b))).toBe(true);
    });

    it('adds up the views of all instances', async () => {
      await Promise.all([a, b, b].map((shop) => shop.post('/products/5/views')));
      await expect.poll(async () => (await a.get('/products/5/views')).body).toEqual({ views: 3 });
      expect((await a.post('/products/4000/views')).status).toBe(404);
    });
  });
}
