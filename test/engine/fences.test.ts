import { describe, expect, it } from 'vitest';
import { CacheUnavailableError } from '../../lib/index.js';
import { Gate, isPending, outage, settled } from '../support/engine/index.js';
import { FENCE_MS, LEASE_MS, shop } from './shop.js';

const ROW = { name: 'row', key: 1 };

describe('a write', () => {
  it('fences, publishes, runs its method and ends, in that order', async () => {
    const { a } = await shop();
    const steps = () =>
      a.link.sent.map(({ name }) => name).filter((name) => /begin|publish|\.end/.test(name));
    const begin = a.link.holdReply('guards.begin');
    const publish = a.link.holdReply('bus.publish');
    const method = new Gate();
    const write = a.update(1, method);
    await settled();
    expect(steps()).toEqual(['guards.begin']);
    await begin.open();
    expect(method.arrivals).toBe(0);
    await publish.open();
    expect([method.arrivals, steps()]).toEqual([1, ['guards.begin', 'bus.publish']]);
    await method.open();
    await write;
    expect(steps()).toEqual(['guards.begin', 'bus.publish', 'guards.end']);
  });

  it.each(['guards.begin', 'bus.publish'] as const)('does not run if %s fails', async (name) => {
    const { a, table } = await shop();
    a.link.next(name, outage);
    await expect(a.update(1)).rejects.toBeInstanceOf(CacheUnavailableError);
    expect(await table.find(1)).toBe(1);
  });

  it('keeps its key uncached for as long as the method runs, also past the deadline', async () => {
    const { a, b, table, clock } = await shop();
    const method = new Gate();
    const write = a.cache.write(ROW, () => method.pass().then(() => table.update(1)));
    await clock.advance(3 * FENCE_MS);
    expect([await b.find(1), await b.find(1)]).toEqual([1, 1]);
    expect(b.counters('row').fenced).toBe(2);
    await method.open();
    await write;
    expect([await b.find(1), await b.find(1), table.loads]).toEqual([2, 2, 3]);
  });

  it('leaves the key fenced until the last overlapping writer has ended', async () => {
    const { a, b, table } = await shop();
    const method = new Gate();
    const slow = a.cache.write(ROW, () => method.pass().then(() => table.update(1)));
    await method.reached;
    await b.update(1);
    expect(await b.find(1)).toBe(2);
    await method.open();
    await slow;
    expect(await b.find(1)).toBe(3);
  });

  it('invalidates, and takes its fence down, when the method throws after its commit', async () => {
    const { a, b, table } = await shop();
    await b.find(1);
    const write = a.cache.write(ROW, () =>
      table.update(1).then(() => Promise.reject(new Error('Late'))),
    );
    await expect(write).rejects.toThrow('Late');
    expect([await b.find(1), await b.find(1), table.loads]).toEqual([2, 2, 2]);
  });

  it('leaves nothing stale when its instance dies after the commit', async () => {
    const { a, b, table, clock } = await shop();
    await b.find(1);
    const never = new Gate();
    void a.update(1, never);
    await never.reached;
    a.link.down = true;
    expect(await b.find(1)).toBe(2);
    await clock.advance(FENCE_MS);
    expect([await b.find(1), await b.find(1), table.loads]).toEqual([2, 2, 3]);
  });

  it('broadcasts and waits again if it finds its fence gone', async () => {
    const { a, b, table, fleet } = await shop();
    const method = new Gate();
    const write = a.cache.write(ROW, () => method.pass().then(() => table.update(1)));
    await settled();
    fleet.evict(/^fence:/);
    await b.find(1);
    b.link.deafen();
    await method.open();
    expect(await isPending(write)).toBe(true);
    await b.link.hear();
    await write;
    expect(await b.find(1)).toBe(2);
  });
});

describe('rule 8: a warm-up', () => {
  it.each([0, FENCE_MS / 2])(
    'does not undo a write of %i ms whose journal was evicted',
    async (ms) => {
      const { a, b, table, fleet, clock } = await shop();
      const [method, source] = [new Gate(), table.holdLoad()];
      const write = a.cache.write(ROW, () => method.pass().then(() => table.update(1)));
      await method.reached;
      fleet.evict(/^journal:/);
      const warming = b.cache.warm('row', async () => [[1, await table.find(1)] as const]);
      await source.reached;
      await clock.advance(ms);
      await method.open();
      await write;
      await source.open();
      await warming;
      expect(await a.find(1)).toBe(2);
    },
  );
});

describe('rule 1: a fence', () => {
  it('stands until every member has acknowledged, or an old row would get a new token', async () => {
    const { a, b, table } = await shop();
    const pageOf = (app: typeof a) => app.cached('page', () => app.find(1), { tags: ['pages'] });
    const [pageOnA, pageOnB] = [pageOf(a), pageOf(b)];
    await b.find(1);
    b.link.deafen();
    const write = a.cache.write({ ...ROW, tags: ['pages'] }, () => table.update(1));
    await settled();
    expect(await pageOnB()).toBe(1);
    await b.link.hear();
    await write;
    expect([await pageOnA(), await pageOnB()]).toEqual([2, 2]);
  });
});

describe('rule 9: a command that runs late', () => {
  it('does not bring back a lost fence, if it is a renewal', async () => {
    const { a, b, table, fleet, clock } = await shop();
    const method = new Gate();
    const write = a.cache.write(ROW, () => method.pass().then(() => table.update(1)));
    const renewal = a.link.timeOut('guards.renew');
    await clock.advance(FENCE_MS / 2);
    expect(renewal.arrivals).toBe(1);
    fleet.evict(/^fence:/);
    await b.find(1);
    await renewal.open();
    await method.open();
    await write;
    expect(await b.find(1)).toBe(2);
  });

  it('does not bring back a token, if it is the request that minted it', async () => {
    const { a, b, table } = await shop({}, { tags: ['rows'] });
    await a.find(1);
    const requests = a.link.sent.filter(({ name }) => name === 'guards.token');
    await a.cache.write({ tags: ['rows'] }, () => table.update(1));
    await Promise.all(requests.map(({ run }) => run()));
    expect(await b.find(1)).toBe(2);
  });

  it('does not bring back a fill lease, if it is the claim that was granted it', async () => {
    const { a, b, table, clock } = await shop();
    const load = table.holdLoad();
    const read = a.find(1);
    await load.reached;
    await b.update(1);
    await a.link.sent.find(({ name }) => name === 'entries.claim')?.run();
    await load.open();
    await read;
    expect(await clock.run(b.find(1))).toBe(2);
  });

  it('does not take down the fence of a later write, if it is an end', async () => {
    const { a, b, table } = await shop();
    await a.update(1);
    const end = a.link.sent.find(({ name }) => name === 'guards.end');
    void a.cache.write(ROW, () => new Gate().pass());
    await settled();
    expect(await end?.run()).toBe('lost');
    await b.find(1);
    await b.find(1);
    expect(table.loads).toBe(2);
  });

  it('fences a key for one deadline at most, if it is the begin of a refused write', async () => {
    const { a, b, clock } = await shop();
    const begin = a.link.timeOut('guards.begin');
    await expect(a.update(1)).rejects.toBeInstanceOf(CacheUnavailableError);
    await begin.open();
    await b.find(1);
    await clock.advance(FENCE_MS);
    await b.find(1);
    expect(b.counters('row')).toMatchObject({ fenced: 1, misses: 1 });
  });
});

describe('rule 11: an intent', () => {
  it('that expires unfinished drops the whole cache', async () => {
    const { a, b, table, clock } = await shop();
    await b.find(1);
    const never = new Gate();
    void a.cache.write({ name: 'row', resultKey: () => 1 }, () => table.update(1, never));
    await never.reached;
    a.link.down = true;
    await clock.advance(FENCE_MS + LEASE_MS);
    expect(await b.find(1)).toBe(2);
  });
});
