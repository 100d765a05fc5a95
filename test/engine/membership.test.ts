import { describe, expect, it } from 'vitest';
import { Gate, isPending, outage } from '../support/engine/index.js';
import { LEASE_MS, shop } from './shop.js';

describe('a writer', () => {
  it('waits for a member that has not acknowledged', async () => {
    const { a, b } = await shop();
    await b.find(1);
    b.link.deafen();
    const write = a.update(1);
    expect(await isPending(write)).toBe(true);
    await b.link.hear();
    await write;
    expect(await b.find(1)).toBe(2);
  });

  it('runs its method while it waits', async () => {
    const { a, b } = await shop();
    b.link.deafen();
    const gate = new Gate();
    expect(await isPending(a.update(1, gate))).toBe(true);
    expect(gate.arrivals).toBe(1);
  });

  it('waits neither for an instance that has shut down, nor for one that only writes', async () => {
    const { a, b, join } = await shop();
    const writer = await join({ mode: 'bypass' });
    writer.link.deafen();
    await b.stop();
    expect(await isPending(a.update(1))).toBe(false);
  });

  it('counts an acknowledgement that overtakes the reply to its publication', async () => {
    const { a } = await shop();
    const reply = a.link.holdReply('bus.publish');
    const write = a.update(1);
    expect(await isPending(write)).toBe(true);
    await reply.open();
    expect(await isPending(write)).toBe(false);
  });
});

describe('rule 2: a lease', () => {
  it('is checked on every memory hit', async () => {
    const { b, clock } = await shop();
    await b.find(1);
    b.link.every('bus.renew', outage);
    await clock.advance(LEASE_MS - 1);
    await b.find(1);
    expect(b.counters('row')).toMatchObject({ memoryHits: 1, storeHits: 0 });
    await clock.advance(1);
    await b.find(1);
    expect(b.counters('row')).toMatchObject({ memoryHits: 1, storeHits: 1 });
  });

  it('counts from when its renewal was sent, however late the reply', async () => {
    const { a, b, clock } = await shop();
    await b.find(1);
    const reply = b.link.holdReply('bus.renew');
    await clock.advance(LEASE_MS);
    b.link.deafen();
    await reply.open();
    b.link.every('bus.renew', outage);
    await clock.run(a.update(1));
    expect(await b.find(1)).toBe(2);
  });
});

describe('rule 3: a new epoch', () => {
  it('makes a writer wait out the members that the store has forgotten', async () => {
    const { a, b, fleet, clock } = await shop();
    await b.find(1);
    b.link.deafen();
    b.link.every('bus.renew', outage);
    fleet.evict(/^roster:/);
    await clock.run(a.update(1));
    expect(await b.find(1)).toBe(2);
    expect(clock.now()).toBeLessThan(1.1 * LEASE_MS);
  });

  it('empties memory, since the old one may have ended with invalidations unheard', async () => {
    const { a, b, fleet, clock } = await shop();
    await b.find(1);
    b.link.deafen();
    const write = a.update(1);
    expect(await isPending(write)).toBe(true);
    await b.link.hear('lose');
    fleet.evict(/^roster:/);
    await clock.run(write);
    expect(await b.find(1)).toBe(2);
  });
});

describe('rule 4: a member', () => {
  it('that is deaf serves nothing stale, and delays writers once', async () => {
    const { a, b, clock } = await shop();
    await b.find(1);
    await b.find(2);
    b.link.deafen();
    await clock.run(a.update(1));
    expect(clock.now()).toBeLessThan(1.1 * LEASE_MS);
    expect(await b.find(1)).toBe(2);

    // Its last renewal, which it never got to count, runs out.
    b.link.every('bus.listen', outage);
    await clock.advance(LEASE_MS / 2);
    expect(await isPending(a.update(2))).toBe(false);
    expect(await b.find(2)).toBe(2);
  });

  it('keeps its entries through a lapse in which it missed nothing', async () => {
    const { b, clock } = await shop();
    await b.find(1);
    const recover = b.link.every('bus.renew', outage);
    await clock.advance(2 * LEASE_MS);
    recover();
    await clock.advance(LEASE_MS);
    await b.find(1);
    expect(b.counters('row').memoryHits).toBe(1);
  });

  it('empties its memory at a gap in the sequence', async () => {
    const { a, b, clock } = await shop();
    await b.find(1);
    b.link.deafen();
    const missed = a.update(1);
    expect(await isPending(missed)).toBe(true);
    await b.link.hear('lose');
    await a.update(2);
    await missed;
    await clock.advance(LEASE_MS / 2);
    expect(await b.find(1)).toBe(2);
  });

  it('empties its memory when it reconnects, and then answers from it again', async () => {
    const { a, b, clock } = await shop();
    await b.find(1);
    b.link.cutSubscription();
    await clock.run(a.update(1));
    await clock.advance(LEASE_MS);
    expect([await b.find(1), await b.find(1)]).toEqual([2, 2]);
    expect(b.counters('row').memoryHits).toBe(1);
  });
});

describe('rule 12: acknowledgements', () => {
  it('are cumulative', async () => {
    const { a, b } = await shop();
    b.link.deafen();
    const writes = Promise.all([1, 2, 3].map((id) => a.update(id)));
    expect(await isPending(writes)).toBe(true);
    await b.link.hear();
    expect(await isPending(writes)).toBe(false);
    expect(b.link.count('bus.acknowledge')).toBe(1);
  });
});
