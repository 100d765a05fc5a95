import { expect, it, vi } from 'vitest';
import type { InvalidationTarget } from '../../lib/nest/cache-service.options.js';
import { Gate } from '../support/engine/index.js';
import { onStores, range } from '../support/stores.js';

const pairs = (ids: number[], value: unknown) => ids.map((id) => [id, value] as const);

const TARGETS: [string, (name: string) => InvalidationTarget][] = [
  ['key', (name) => ({ name, key: 2 })],
  ['tag', () => ({ tags: ['row-2'] })],
  ['cache', (name) => ({ name, all: true })],
];
const tags = (id: number) => [`row-${id}`];

onStores(['embedded', 'redis', 'cluster'], (site) => {
  it('streams entries that every instance then reads, and tells its progress', async () => {
    const [{ cache }, other] = [await site.start(), await site.start()];
    const progress: number[] = [];
    let furthestAhead = 0;
    async function* rows() {
      for (const id of range(5000)) {
        furthestAhead = Math.max(furthestAhead, id - (progress.at(-1) ?? 0));
        yield [id, { id }] as const;
      }
    }

    const done = await cache.warm('all', rows, {
      onProgress: ({ stored }) => progress.push(stored),
    });

    expect(done).toEqual({ stored: 5000, skipped: 0 });
    expect(progress).toEqual(progress.toSorted((a, b) => a - b));
    expect(progress.at(-1)).toBe(5000);
    expect(furthestAhead).toBeLessThan(1500);
    const find = other.cached('all', (_id: number) => 'loaded');
    const found = await Promise.all(range(5000).map((id) => find(id)));
    expect(found).toEqual(range(5000).map((id) => ({ id })));
  });

  it.each(TARGETS)('does not undo a write to a %s made after the source read', async (kind, of) => {
    const name = `after-${kind}`;
    const [{ cache }, writer] = [await site.start(), await site.start()];
    const source = async () => {
      await writer.cache.invalidate(of(name));
      return pairs([1, 2], 'old');
    };

    await cache.warm(name, source, { tags });

    expect(await cache.get(name, 2)).toBeUndefined();
    expect(await cache.get(name, 1)).toEqual(kind === 'cache' ? undefined : { value: 'old' });
  });

  it.each(TARGETS)('does not undo a write to a %s that began before it', async (kind, of) => {
    const name = `before-${kind}`;
    const writer = await site.start();
    const commit = new Gate();
    const writing = writer.cache.write(of(name), () => commit.pass() as never);
    await commit.reached;
    const { cache } = await site.start();
    const source = async () => {
      await Promise.all([commit.open(), writing]);
      return pairs([1, 2], 'old');
    };

    await cache.warm(name, source, { tags });

    expect(await cache.get(name, 2)).toBeUndefined();
    expect(await cache.get(name, 1)).toEqual(kind === 'cache' ? undefined : { value: 'old' });
  });

  it('does not undo a write that comes just before the value is stored', async () => {
    const [{ cache, link }, writer] = [await site.start(), await site.start()];
    const fill = link.holdCommand('entries.fill');
    const warming = cache.warm('late', () => pairs([1], 'old'));
    await fill.reached;

    await writer.cache.invalidate({ name: 'late', key: 1 });
    await fill.open();

    expect(await warming).toEqual({ stored: 0, skipped: 1 });
    expect(await cache.get('late', 1)).toBeUndefined();
  });

  it('skips fresh and uncacheable entries, and replaces invalidated ones', async () => {
    const { cache } = await site.start();
    await cache.warm('again', () => pairs([1, 2], 'first'), { tags });
    await cache.invalidate({ tags: ['row-2'] });

    const entries = [...pairs([1, 2], 'second'), ...pairs([3], { method() {} })];

    expect(await cache.warm('again', () => entries, { tags })).toEqual({ stored: 1, skipped: 2 });
    expect(await cache.get('again', 1)).toEqual({ value: 'first' });
    expect(await cache.get('again', 2)).toEqual({ value: 'second' });
  });

  it("fills the entries that the cache's reader looks for", async () => {
    const instance = await site.start({ scope: () => 'tenant' });
    const load = vi.fn((_id: number) => 'loaded');
    const find = instance.cached('own', load, { tags: ['own'], schemaVersion: 2 });

    await instance.cache.warm('own', () => pairs([1], 'warmed'));
    expect(await find(1)).toBe('warmed');

    await instance.cache.invalidate({ tags: ['own'] });
    expect(await find(1)).toBe('loaded');
  });
});
