import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, vi } from 'vitest';
import { Gate } from '../support/engine/index.js';
import { onStores, problems, range } from '../support/stores.js';

/** A stall of a busy machine is then not taken for a lost member or loader. */
const PATIENT = { leases: { membership: '20s', fill: '20s' } };

onStores(['embedded', 'redis'], (site) => {
  it('takes a write at once on every instance, and reloads unasked', async () => {
    const [a, b] = [await site.start(), await site.start()];
    let version = 1;
    const load = vi.fn((_id: number) => version);
    const homes = [a, b].map((on) => on.cached('written', load, { refresh: '1h' }, 'HotKey'));
    const read = () => Promise.all(homes.map((home) => home(1)));
    await read();

    await a.cache.write({ name: 'written', key: 1 }, () => version++);
    expect(await read()).toEqual([2, 2]);

    await a.cache.write({ name: 'written', key: 1 }, () => version++);
    await expect.poll(() => b.cache.get('written', 1)).toEqual({ value: 3 });
  });

  it('makes no caller on 3 instances wait for a 200 ms load, and loads once a period', async () => {
    const instances = await Promise.all(range(3).map(() => site.start(PATIENT)));
    const starts: number[] = [];
    const load = async () => {
      const version = starts.push(performance.now());
      await sleep(200);
      return version;
    };
    const options = { refresh: '300ms', ttl: '100ms', warm: [[]] };
    const homes = instances.map((on) => on.cached('home', load, options, 'HotKey'));
    await Promise.all(homes.map((home) => home()));
    const waits = () =>
      instances.map((on) => on.counters('home').misses + on.counters('home').merged);
    const waitsAtStart = waits();

    while ((await Promise.all(homes.map((home) => home()))).some((version) => version < 5)) {
      await sleep(10);
    }

    expect(waits()).toEqual(waitsAtStart);
    const gaps = starts.slice(1).map((start, i) => start - starts[i]!);
    expect(Math.min(...gaps)).toBeGreaterThan(300);
  });

  it('keeps answering while a refresh hangs, and after it fails', async () => {
    const instance = await site.start(PATIENT);
    const hung = new Gate();
    const load = vi.fn(() => hung.pass().then(() => Promise.reject<number>(new Error('Down'))));
    load.mockResolvedValueOnce(1);
    const home = instance.cached('failing', load, { refresh: '100ms', ttl: '50ms' }, 'HotKey');
    await home();

    await hung.reached;
    expect(await home()).toBe(1);
    await hung.open();

    await expect.poll(() => problems(instance).length).toBeGreaterThan(1);
    expect(await home()).toBe(1);
  });
});
