import { describe, expect, it, vi } from 'vitest';
import { sleep } from '../../lib/clock.js';
import { Fleet, Gate, isPending, settled } from '../support/engine/index.js';
import { problems, range } from '../support/stores.js';

async function shop(options: object = {}, module: object = {}) {
  const fleet = new Fleet(module);
  const instance = await fleet.start();
  await fleet.clock.advance(2000);
  const db = { version: 1 };
  const load = vi.fn(async (_key?: unknown): Promise<unknown> => db.version);
  const home = instance.cached('home', load, { refresh: '10s', ttl: '1s', ...options }, 'HotKey');
  await settled();
  return { fleet, clock: fleet.clock, instance, db, load, home };
}

describe('@HotKey', () => {
  it('makes no caller on 3 instances wait for a 200 ms load, and loads once a period', async () => {
    const fleet = new Fleet();
    const { clock } = fleet;
    let loads = 0;
    const load = () => sleep(clock, 200).then(() => ++loads);
    const homes = [];
    for (let left = 3; left > 0; left--) {
      const options = { refresh: '1s', ttl: '500ms', warm: [[]] };
      homes.push((await fleet.start()).cached('home', load, options, 'HotKey'));
    }
    await clock.advance(200);

    for (let left = 240; left > 0; left--) {
      for (const home of homes) {
        const reading = home();
        expect(await isPending(reading)).toBe(false);
        expect(await reading).toBe(loads);
      }
      await clock.advance(50);
    }

    // A period is counted from the end of a load.
    expect(loads).toBe(1 + 12_000 / 1200);
  });

  it('stays in memory when the tier is overrun', async () => {
    const module = { local: { maxEntries: 10, admission: 'lru' } };
    const { instance, home } = await shop({ warm: [[]] }, module);

    for (const id of range(100)) await instance.cache.getOrLoad('other', id, () => id);
    await home();

    expect(instance.counters('home').memoryHits).toBe(1);
  });

  it('keeps its value through failing refreshes, also for a new instance', async () => {
    const { fleet, clock, instance, home, load } = await shop({ warm: [[]] });
    load.mockRejectedValue(new Error('Database down'));

    await clock.advance(300_000);

    expect(await home()).toBe(1);
    expect(await (await fleet.start()).cached('home', load, {}, 'HotKey')()).toBe(1);
    expect(problems(instance)).toContain('A background refresh of "home" failed');
    load.mockResolvedValue(2);
    await clock.advance(10_000);
    expect(await home()).toBe(2);
  });

  it('reports a warm key that fails at start-up, and loads it later', async () => {
    const fleet = new Fleet();
    const instance = await fleet.start();
    const load = vi.fn().mockRejectedValue(new Error('Database down'));
    instance.cached('home', load, { refresh: '10s', warm: [[]] }, 'HotKey');
    await fleet.clock.advance(5000);
    load.mockResolvedValue(1);

    await fleet.clock.advance(10_000);

    expect(problems(instance)[0]).toBe('A key of "home" could not be loaded at start-up');
    expect(await instance.cache.get('home', undefined)).toEqual({ value: 1 });
  });

  it('loads more warm keys than the origin may queue', async () => {
    const warm = range(50).map((id) => [id]);
    const { instance, load } = await shop({ warm, origin: { concurrency: 2, queue: 0 } });
    expect(load).toHaveBeenCalledTimes(50);
    expect(problems(instance)).toEqual([]);
  });

  it.each([{ name: 'home', key: 1 }, { name: 'home', all: true }, { tags: ['front'] }])(
    'reloads after a write to %o, once it has ended',
    async (target) => {
      const { fleet, clock, db, home, load } = await shop({ warm: [[1]], tags: ['front'] });
      const commit = new Gate();
      const writing = (await fleet.start()).cache.write(target, async () => {
        await commit.pass();
        db.version = 2;
      });
      await clock.advance(3000);
      expect(load).toHaveBeenCalledOnce();

      await commit.open();
      await writing;
      await clock.advance(500);

      expect(load).toHaveBeenCalledTimes(2);
      expect(await home(1)).toBe(2);
      expect(load).toHaveBeenCalledTimes(2);
    },
  );

  it('does not keep what a refresh read before a write', async () => {
    const { clock, instance, db, home, load } = await shop({ warm: [[1]] });
    const slow = new Gate();
    load.mockImplementationOnce(() => slow.pass().then(() => 1));
    await clock.advance(10_000);
    expect(slow.arrivals).toBe(1);

    await instance.cache.write({ name: 'home', key: 1 }, () => db.version++);
    await slow.open();
    await clock.advance(100);

    expect(load).toHaveBeenCalledTimes(3);
    expect(await home(1)).toBe(2);
  });

  it('does not fall back on a value that a write has replaced', async () => {
    const { instance, home, load } = await shop({ warm: [[1]] });
    load.mockRejectedValue(new Error('Database down'));
    await instance.cache.invalidate({ name: 'home', key: 1 });
    await expect(home(1)).rejects.toThrow('Database down');
  });

  it('retires a key that nobody reads, and takes it back at the next read', async () => {
    const { clock, db, home, load } = await shop({ idle: '25s' });
    await Promise.all([home('idle'), home('busy')]);
    for (let left = 20; left > 0; left--) await clock.advance(10_000).then(() => home('busy'));

    expect(load.mock.calls.filter(([key]) => key === 'idle')).toHaveLength(3);
    db.version = 2;
    expect(await home('idle')).toBe(2);
    load.mockClear();
    await clock.advance(11_000);
    expect(load).toHaveBeenCalledWith('idle');
  });

  it('caches keys past `maxKeys` in the ordinary way', async () => {
    const { clock, db, home, load } = await shop({ maxKeys: 2 });
    for (const id of [1, 2, 3, 3]) await home(id);
    expect(load).toHaveBeenCalledTimes(3);

    db.version = 2;
    await clock.advance(2000);

    expect([await home(1), await home(3)]).toEqual([1, 2]);
  });

  it('gives no lasting place to absent keys, or to those that never load', async () => {
    const { clock, home, load } = await shop();
    load.mockImplementation(async (key) => (key === 'absent' ? null : Promise.reject(Error())));
    await Promise.allSettled([home('absent'), home('junk')]);

    await clock.advance(1000);
    load.mockClear();
    await clock.advance(60_000);

    expect(load).not.toHaveBeenCalled();
  });

  it('lets the old value expire when `unless` keeps the new ones out', async () => {
    const { clock, db, home } = await shop({ warm: [[]], unless: (value: number) => value > 1 });
    db.version = 2;
    await clock.advance(120_000);
    expect(await home()).toBe(2);
  });

  it('stops refreshing at shutdown', async () => {
    const { clock, instance, load } = await shop({ warm: [[]] });
    await clock.run(instance.stop());
    await clock.advance(60_000);
    expect(load).toHaveBeenCalledOnce();
  });

  it('loads nothing at start-up when reads bypass the cache', async () => {
    const { load } = await shop({ warm: [[]] }, { mode: 'bypass' });
    expect(load).not.toHaveBeenCalled();
  });

  it('refuses a `warm` that it could not honour', async () => {
    await expect(shop({ warm: [[1], [2]], maxKeys: 1 })).rejects.toThrow('`maxKeys` is 1');
    await expect(shop({ warm: [[]], scope: () => 'a' })).rejects.toThrow('start-up has no scope');
  });
});
