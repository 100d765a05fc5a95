import { expect, it, vi } from 'vitest';
import { LoadTimeoutError } from '../../lib/errors.js';
import { Gate } from '../support/engine/index.js';
import { onStores, range } from '../support/stores.js';

onStores(['embedded', 'redis'], (site) => {
  /** Two instances, and a key whose value 'old' has expired. */
  async function expired(name: string, options: object) {
    const [a, b] = [await site.start(), await site.start()];
    const load = vi.fn(async (_id: number) => 'old');
    const ttl = (value: string) => (value === 'old' ? 50 : '1m');
    const finders = [a, b].map((on) => on.cached(name, load, { ttl, ...options }));
    await finders[0]!(1);
    await expect.poll(() => a.cache.get(name, 1)).toBeUndefined();
    return { cache: a.cache, load, readAll: () => Promise.all(finders.map((find) => find(1))) };
  }

  it('serves an expired value while one instance reloads it', async () => {
    const { load, readAll } = await expired('revalidated', { staleWhileRevalidate: '5m' });
    const slow = new Gate();
    load.mockImplementation(() => slow.pass().then(() => 'new'));

    expect(await readAll()).toEqual(['old', 'old']);
    await slow.open();

    await expect.poll(readAll).toEqual(['new', 'new']);
    expect(slow.arrivals).toBe(1);
  });

  it.each(['staleWhileRevalidate', 'staleIfError'])('ends %s at a write', async (option) => {
    const { cache, load, readAll } = await expired(option, { [option]: '5m' });
    load.mockRejectedValue(new Error('Database down'));
    expect(await readAll()).toEqual(['old', 'old']);

    await cache.invalidate({ name: option, key: 1 });

    await expect(readAll()).rejects.toThrow('Database down');
  });

  it("hands a hung load's key on to another instance", async () => {
    const [a, b] = [await site.start(), await site.start()];
    const hung = new Gate();
    const first = a.cached('hung', () => hung.pass(), { origin: { timeout: '200ms' } })();
    await hung.reached;
    const second = b.cached('hung', () => 'value')();

    await expect(first).rejects.toThrow(LoadTimeoutError);
    expect(await second).toBe('value');
  });

  it('shares `origin.rate` among the instances', async () => {
    const instances = await Promise.all(range(3).map(() => site.start()));
    const origin = { rate: 0.001, wait: '1s' };
    const finders = instances.map((on) => on.cached('rate', (_id: number) => 'loaded', { origin }));

    const reads = range(6).map((id) => finders[id % 3]!(id).catch(({ limit }) => limit));

    expect((await Promise.all(reads)).sort()).toEqual(['loaded', ...range(5).map(() => 'rate')]);
  });
});
