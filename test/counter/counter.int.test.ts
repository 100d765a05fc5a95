import { expect, it } from 'vitest';
import { CacheUnavailableError } from '../../lib/errors.js';
import { outage } from '../support/engine/index.js';
import { onStores, range } from '../support/stores.js';

onStores(['embedded', 'redis'], (site) => {
  it('adds up the counts of all instances, in batches', async () => {
    const [a, b] = [await site.start(), await site.start()];
    for (const i of range(50_000)) a.cache.counter('views').add(i % 5000);
    b.cache.counter('views').add('7', 5);
    expect(a.link.count('counters.add')).toBe(0);

    await expect.poll(() => b.cache.counter('views').get(7)).toBe(15);

    expect(a.link.count('counters.add')).toBe(32);
    expect(await a.cache.counter('views').get('never')).toBe(0);
    expect(await a.cache.counter('others').get(7)).toBe(0);
  });

  it('counts a flush once whose reply was lost', async () => {
    const { cache, link } = await site.start();
    const counter = cache.counter('lost');
    link.next('counters.add', ({ run }) => run().then(outage));
    counter.add(1, 3);
    await expect(counter.flush()).rejects.toThrow(CacheUnavailableError);
    counter.add(1, 4);

    expect(await counter.get(1)).toBe(7);
  });

  it('counts a flush once that arrives after its retry and later ones', async () => {
    const { cache, link } = await site.start();
    const counter = cache.counter('late');
    let arrive!: () => Promise<unknown>;
    link.next('counters.add', ({ run }) => ((arrive = run), outage()));
    counter.add(1, 3);
    await expect(counter.flush()).rejects.toThrow(CacheUnavailableError);
    counter.add(1, 4);
    await counter.flush();

    await arrive();

    expect(await counter.get(1)).toBe(7);
  });

  it('flushes at shutdown, and is left alone by `clear`', async () => {
    const [a, b] = [await site.start(), await site.start()];
    const key = { page: 'a b {c}', tenant: 'é' };
    a.cache.counter('kept').add(key, 3);

    await a.stop();
    await b.cache.clear();
    await b.cache.invalidate({ name: 'kept', all: true });

    expect(await b.cache.counter('kept').get(key)).toBe(3);
  });
});
