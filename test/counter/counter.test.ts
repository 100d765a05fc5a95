import { describe, expect, it } from 'vitest';
import { MAX_PENDING_KEYS } from '../../lib/counter/counter.js';
import { Fleet } from '../support/engine/index.js';
import { problems, range } from '../support/stores.js';

async function start() {
  const fleet = new Fleet();
  const instance = await fleet.start();
  const elsewhere = (await fleet.start()).cache.counter('views');
  const views = instance.cache.counter('views');
  return { clock: fleet.clock, instance, link: instance.link, views, elsewhere };
}

describe('cache.counter', () => {
  it('shows its own counts at once, and sends them once a second', async () => {
    const { clock, link, views, elsewhere } = await start();
    for (const count of range(100, 1)) {
      views.add(1);
      expect(await views.get(1)).toBe(count);
    }
    expect(await elsewhere.get(1)).toBe(0);

    await clock.advance(1000);

    expect(await elsewhere.get(1)).toBe(100);
    expect(link.count('counters.add')).toBe(1);
  });

  it.each(['holdCommand', 'holdReply'] as const)(
    'reads the right count while a flush overtakes the read (%s)',
    async (hold) => {
      const { link, views } = await start();
      views.add(1, 5);
      const read = link[hold]('counters.read');
      const reading = views.get(1);

      await views.flush();
      await read.open();

      expect(await reading).toBe(5);
    },
  );

  it('loses nothing in a long outage, and merges what waits', async () => {
    const { clock, link, views, elsewhere } = await start();
    link.down = true;
    for (let left = 100; left > 0; left--) await clock.advance(1000).then(() => views.add(1));
    const attempts = link.count('counters.add');

    link.down = false;
    await clock.advance(1000);

    expect(await elsewhere.get(1)).toBe(100);
    expect(link.count('counters.add') - attempts).toBe(2);
  });

  it('waits a moment for Redis at shutdown', async () => {
    const { clock, instance, link, views, elsewhere } = await start();
    views.add(1);
    link.down = true;
    clock.after(1500, () => (link.down = false));

    await clock.run(instance.stop());

    expect(await elsewhere.get(1)).toBe(1);
    expect(problems(instance)).toEqual([]);
    expect(() => views.add(1)).toThrow('has been shut down');
  });

  it('reports counts that shutdown had to give up', async () => {
    const { clock, instance, link, views } = await start();
    views.add(1);
    link.down = true;

    await clock.run(instance.stop(), 3000);

    expect(problems(instance)).toEqual([expect.stringContaining('Counts of "views" were lost')]);
  });

  it('takes amounts as text and negative ones, and refuses the rest', async () => {
    const { views } = await start();
    for (const amount of [' 5 ', 3n, -2]) views.add(1, amount as number);
    for (const amount of [0.5, NaN, '', 'many', null, Number.MAX_SAFE_INTEGER]) {
      expect(() => views.add(1, amount as number)).toThrow('counts safe integers');
    }
    expect(() => views.add(undefined)).toThrow('is undefined');
    expect(await views.get(1)).toBe(6);
  });

  it('refuses new keys past its limit, and keeps counting the others', async () => {
    const { views } = await start();
    for (let key = 0; key < MAX_PENDING_KEYS; key++) views.add(key);

    expect(() => views.add('one more')).toThrow('are waiting for Redis');

    views.add(7);
    expect(await views.get(7)).toBe(2);
  });
});
