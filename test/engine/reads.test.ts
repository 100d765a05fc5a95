import { NotFoundException } from '@nestjs/common';
import { describe, expect, it, vi } from 'vitest';
import { Gate, isPending, outage, settled } from '../support/engine/index.js';
import { FILL_MS, LEASE_MS, shop } from './shop.js';

const times = <T>(count: number, make: (i: number) => T) =>
  Array.from({ length: count }, (_, i) => make(i));

describe('a fill lease', () => {
  it('gives 1,000 readers on 4 instances one load, and wakes them with no polling', async () => {
    const { a, b, join, table } = await shop();
    const apps = [a, b, await join(), await join()];
    const load = table.holdLoad();
    const reads = Promise.all(apps.flatMap((app) => times(250, () => app.find(1))));
    await settled();
    await load.open();
    expect(await isPending(reads)).toBe(false);
    expect(await reads).toEqual(times(1000, () => 1));
    expect(table.loads).toBe(1);
  });

  it('is polled by a waiter whose wake-up is lost', async () => {
    const { a, b, table, clock } = await shop();
    const load = table.holdLoad();
    void a.find(1);
    await load.reached;
    b.link.deafen();
    const read = b.find(1);
    await settled();
    await load.open();
    expect([await clock.run(read, 200), table.loads]).toEqual([1, 1]);
  });

  it('is renewed while its holder loads, and passes on when that dies', async () => {
    const { a, b, table, clock } = await shop();
    const load = table.holdLoad();
    void a.find(1);
    await load.reached;
    const read = b.find(1);
    await clock.advance(3 * FILL_MS);
    expect(table.loads).toBe(1);
    a.link.down = true;
    expect([await clock.run(read, FILL_MS + 200), table.loads]).toEqual([1, 2]);
  });

  it('is given up when the load fails', async () => {
    const { a, b } = await shop();
    const failing = a.cached('price', (_id: number) => Promise.reject(new Error('No')));
    await expect(failing(1)).rejects.toThrow('No');
    expect(await isPending(b.cached('price', (id: number) => id)(1))).toBe(false);
  });

  it.each([
    ['its key', { name: 'row', key: 1 }],
    ['its tag', { tags: ['rows'] }],
    ['its cache', { name: 'row', all: true }],
  ] as const)('keeps nothing that a write to %s has overtaken', async (_what, target) => {
    const { a, b, table } = await shop({}, { tags: ['rows'] });
    const loads = [table.holdLoad(), table.holdLoad()];
    const reads = Promise.all([a.find(1), a.find(1, 'variant')]);
    await settled();
    await b.cache.write(target, () => table.update(1));
    for (const load of loads) await load.open();
    expect(await reads).toEqual([1, 1]);
    for (const app of [b, a]) {
      expect([await app.find(1), await app.find(1, 'variant')]).toEqual([2, 2]);
    }
  });
});

describe('rule 5: a value stays out of memory', () => {
  it.each(['entries.read', 'entries.fill'] as const)(
    'if a write came while the reply to %s was on its way',
    async (name) => {
      const { a, b } = await shop();
      if (name === 'entries.read') await a.find(1);
      const reply = b.link.holdReply(name);
      const read = b.find(1);
      await reply.reached;
      await a.update(1);
      await reply.open();
      expect([await read, await b.find(1)]).toEqual([1, 2]);
    },
  );

  it('if memory was emptied meanwhile', async () => {
    const { a, b, clock } = await shop();
    await a.find(1);
    const reply = b.link.holdReply('entries.read');
    const read = b.find(1);
    await reply.reached;
    b.link.cutSubscription();
    await clock.run(a.update(1));
    await clock.advance(LEASE_MS);
    await reply.open();
    expect([await read, await b.find(1)]).toEqual([1, 2]);
  });
});

describe('rule 6: a late caller', () => {
  it('joins a load that no write has touched', async () => {
    const { a, b, table } = await shop();
    const load = table.holdLoad();
    const early = b.find(1);
    await load.reached;
    await a.update(2);
    const late = b.find(1);
    await load.open();
    expect([await early, await late, b.counters('row').merged]).toEqual([1, 1, 1]);
  });

  it.each(['heard', 'not heard'])(
    'joins none from before a write that it has %s of',
    async (how) => {
      const { a, b, table, clock } = await shop();
      const load = table.holdLoad();
      const early = b.find(1);
      await load.reached;
      if (how === 'not heard') {
        b.link.deafen();
        b.link.every('bus.renew', outage);
      }
      await clock.run(a.update(1));
      const late = b.find(1);
      await load.open();
      expect([await early, await late]).toEqual([1, 2]);
    },
  );

  it.each(['under a fence', 'in an outage'])('shares the next load %s', async (when) => {
    const { a, b, table, clock } = await shop();
    if (when === 'in an outage') b.link.down = true;
    else void a.cache.write({ name: 'row', key: 1 }, () => new Gate().pass());
    await settled();
    const load = table.holdLoad();
    const early = b.find(1);
    await load.reached;
    await clock.run(a.update(1));
    const late = Promise.all(times(10, () => b.find(1)));
    await settled();
    await load.open();
    expect([await early, await late, table.loads]).toEqual([1, times(10, () => 2), 2]);
  });
});

describe('rule 7: a tag', () => {
  it('drops all its entries with one fence, and no others', async () => {
    const { a, b, table } = await shop({}, { tags: (id: number) => [id % 2 ? 'odd' : 'even'] });
    const readAll = () => Promise.all(times(100, (id) => b.find(id)));
    await readAll();
    await a.cache.write({ tags: ['odd'] }, () => Promise.all(times(100, (id) => table.update(id))));
    expect(await readAll()).toEqual(times(100, (id) => 1 + (id % 2)));
    expect(a.link.count('guards.begin')).toBe(1);
  });

  it('keeps its entries uncached while it is fenced', async () => {
    const { a, b } = await shop({}, { tags: ['rows'] });
    await b.find(1);
    void a.cache.write({ tags: ['rows'] }, () => new Gate().pass());
    await settled();
    await b.find(1);
    await b.find(1);
    expect(b.counters('row').fenced).toBe(2);
  });
});

describe('rule 8: what is missing is not valid', () => {
  it('does not revive an entry when the token that replaced its own is evicted', async () => {
    const { a, b, table, fleet, join } = await shop({}, { tags: ['rows'] });
    await a.find(1);
    await a.cache.write({ tags: ['rows'] }, () => table.update(1));
    await b.find(2);
    fleet.evict(/^token:.*rows/);
    expect(await (await join()).find(1)).toBe(2);
  });

  it('stores nothing under an evicted lease', async () => {
    const { a, table, fleet } = await shop();
    const load = table.holdLoad();
    const read = a.find(1);
    await load.reached;
    fleet.evict(/^lease:/);
    await load.open();
    await read;
    await a.find(1);
    expect([table.loads, a.counters('row').refusedFills]).toEqual([2, 1]);
  });
});

describe('rule 12: a hit', () => {
  it('sends nothing from memory, and one plain read from the store', async () => {
    const { a, b } = await shop({}, { tags: ['rows'] });
    await a.find(1);
    await b.find(2);
    b.link.sent.length = 0;
    await b.find(1);
    await b.find(1);
    expect(b.link.sent.map(({ name }) => name)).toEqual(['entries.read']);
  });
});

describe('rule 13: stale serving', () => {
  it.each(['staleWhileRevalidate', 'staleIfError'])('by %s ends at a write', async (option) => {
    const { a, b, table, clock } = await shop({ ttl: 100, [option]: '1h' });
    const load = vi.fn(table.find);
    const find = b.cached('price', (id: number) => load(id), { tags: ['prices'] });
    await find(1);
    await clock.advance(200);
    load.mockRejectedValue(new Error('No database'));
    expect(await find(1)).toBe(1);
    await a.cache.write({ tags: ['prices'] }, () => table.update(1));
    await expect(clock.run(find(1))).rejects.toThrow('No database');
  });
});

describe('an absent result', () => {
  it.each([null, undefined, new NotFoundException()])('%s lasts for absentTtl', async (result) => {
    const { a, b, clock } = await shop({ absentTtl: 500, jitter: 0, types: [NotFoundException] });
    const load = vi.fn(async (_id: number) => {
      if (result) throw result;
      return result;
    });
    const reads = [a, b].map((app) => app.cached('price', (id: number) => load(id)));
    const readAll = async () => {
      for (const read of reads) expect(await read(1).catch((error) => error)).toEqual(result);
    };
    await readAll();
    await clock.advance(499);
    await readAll();
    expect(load).toHaveBeenCalledTimes(1);
    await clock.advance(1);
    await readAll();
    expect(load).toHaveBeenCalledTimes(2);
  });
});

describe('the in-process tier', () => {
  it('gives each caller its own copy', async () => {
    const { a } = await shop();
    const find = a.cached('list', (id: number) => ({ ids: [id] }));
    for (const list of await Promise.all([find(1), find(1)])) list.ids.push(2);
    (await find(1)).ids.push(3);
    expect([await find(1), a.counters('list').memoryHits]).toEqual([{ ids: [1] }, 2]);
  });

  it.each([{ maxEntries: 20 }, { maxBytes: 30_000 }])('keeps within %o', async (local) => {
    const { a } = await shop({ local });
    const find = a.cached('text', (id: number) => String(id).padEnd(100));
    for (let id = 0; id < 200; id++) await find(id);
    const { size, bytes } = a.runtime.engine.local ?? expect.unreachable();
    expect(size).toBeGreaterThan(10);
    expect(size).toBeLessThanOrEqual(local.maxEntries ?? 30);
    expect(bytes).toBeLessThanOrEqual(local.maxBytes ?? Infinity);
  });
});
