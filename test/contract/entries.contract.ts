import { expect, it } from 'vitest';
import { keyId } from '../../lib/codec/key.js';
import { cacheId, directEntry, keyGuard } from '../../lib/store/address.js';
import {
  BRIEF,
  bytes,
  claim,
  ENTRY,
  fill,
  lease,
  listen,
  LONG,
  type Open,
  outlastBrief,
} from './subject.js';

export function entriesContract(open: Open) {
  it('gives back every byte of a record, small or large', async () => {
    const store = await open();
    expect(await store.entries.read(ENTRY)).toBeUndefined();
    for (const size of [1, 256, 2_000_000]) {
      const record = Buffer.alloc(size, Buffer.from(Array.from({ length: 256 }, (_, i) => i)));
      await fill(store, record, `{${size}}`);
      expect((await store.entries.read(`{${size}}`))?.equals(record)).toBe(true);
    }
  });

  it('answers each of many calls in one turn with its own record', async () => {
    const store = await open();
    const entries = Array.from({ length: 300 }, (_, i) => `{product:${i}}:n`);
    const isStored = (i: number) => i % 3 > 0;
    await Promise.all(entries.map((entry, i) => isStored(i) && fill(store, bytes(entry), entry)));
    expect(await Promise.all(entries.map((entry) => store.entries.read(entry)))).toEqual(
      entries.map((entry, i) => (isStored(i) ? bytes(entry) : undefined)),
    );
  });

  it.each(['}', '{}', 'a b\r\n', '"\\', '\0', '\ud800', '😀', '', { a: { b: '}' } }])(
    'stores and drops the key %j',
    async (key) => {
      const store = await open();
      const guard = keyGuard(cacheId('}{ #'), keyId(key));
      const entry = directEntry(guard, 'string');
      await store.entries.fill(entry, await lease(store, { entry, guard }), bytes('x'), LONG);
      expect(await store.entries.read(entry)).toEqual(bytes('x'));
      await store.guards.begin(guard, LONG, false);
      expect(await store.entries.read(entry)).toBeUndefined();
    },
  );

  it('grants one lease among many claims', async () => {
    const store = await open();
    const claims = await Promise.all(Array.from({ length: 100 }, () => claim(store)));
    const statuses = claims.map(({ status }) => status).sort();
    expect(statuses).toEqual(['granted', ...Array(99).fill('leased')]);
    expect(await store.entries.isLeased(ENTRY)).toBe(true);
  });

  it('lets only the holder fill, and only once', async () => {
    const store = await open();
    const { entries } = store;
    const other = await lease(store, { entry: '{other}', guard: undefined });
    const id = await lease(store);
    expect(await entries.fill(ENTRY, other, bytes('other'), LONG)).toBe(false);
    expect(await entries.fill(ENTRY, id, bytes('first'), LONG)).toBe(true);
    expect(await entries.fill(ENTRY, id, bytes('again'), LONG)).toBe(false);
    expect(await entries.read(ENTRY)).toEqual(bytes('first'));
    expect(await entries.isLeased(ENTRY)).toBe(false);
  });

  it('answers a claim with the record, unless the caller has seen it', async () => {
    const store = await open();
    await fill(store, bytes('record'));
    const filled = { status: 'filled', record: bytes('record') };
    expect(await claim(store)).toEqual(filled);
    expect(await claim(store, { seen: bytes('other') })).toEqual(filled);
    expect(await claim(store, { seen: bytes('rec') })).toMatchObject({ status: 'granted' });
  });

  it('hands a lease over to a claim for other tokens', async () => {
    const store = await open();
    const old = await lease(store, { stamp: 'old' });
    const id = await lease(store, { stamp: 'new' });
    expect(await store.entries.fill(ENTRY, old, bytes('old'), LONG)).toBe(false);
    expect(await store.entries.fill(ENTRY, id, bytes('new'), LONG)).toBe(true);
  });

  it('lets a lease run out, and no renewal bring it back', async () => {
    const store = await open();
    const id = await lease(store);
    await store.entries.renew(ENTRY, id, BRIEF);
    await outlastBrief(store);
    await store.entries.renew(ENTRY, id, LONG);
    expect(await store.entries.isLeased(ENTRY)).toBe(false);
    expect(await store.entries.fill(ENTRY, id, bytes('late'), LONG)).toBe(false);
  });

  it("ignores a former holder's renewal and release", async () => {
    const store = await open();
    const former = await lease(store, { leaseMs: BRIEF });
    await outlastBrief(store);
    const id = await lease(store);
    await store.entries.renew(ENTRY, former, BRIEF);
    await store.entries.release(ENTRY, former);
    await outlastBrief(store);
    expect(await store.entries.fill(ENTRY, id, bytes('x'), LONG)).toBe(true);
  });

  it.each(['fill', 'release'] as const)('wakes those who wait on a %s', async (end) => {
    const store = await open();
    const { topics } = await listen(store);
    await fill(store, bytes('x'), '{product:7}:unawaited');
    const id = await lease(store);
    await claim(store);
    await store.entries[end](ENTRY, id, end === 'fill' ? bytes('x') : undefined!, LONG);
    await expect.poll(topics).toEqual([ENTRY]);
    expect((await claim(store)).status).toBe(end === 'fill' ? 'filled' : 'granted');
  });

  it('sets the life of a record anew, and creates none', async () => {
    const store = await open();
    await fill(store, bytes('x'));
    await store.entries.prolong(ENTRY, BRIEF);
    await outlastBrief(store);
    await store.entries.prolong(ENTRY, LONG);
    expect(await store.entries.read(ENTRY)).toBeUndefined();
  });
}
