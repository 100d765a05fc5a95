import { expect, it } from 'vitest';
import { directEntry } from '../../lib/store/address.js';
import { TOKEN_LENGTH } from '../../lib/store/guards.js';
import {
  BRIEF,
  bytes,
  claim,
  ENTRY,
  fill,
  GUARD,
  lease,
  LONG,
  type Open,
  outlastBrief,
} from './subject.js';

export function guardsContract(open: Open) {
  it('keeps one token for at least as long as was asked', async () => {
    const { guards } = await open();
    const first = await guards.token(GUARD, LONG);
    const second = await guards.token(GUARD, 10 * LONG);
    expect(first?.value).toHaveLength(TOKEN_LENGTH);
    expect(second?.value).toBe(first?.value);
    expect(second?.lifeMs).toBeGreaterThanOrEqual(10 * LONG);
    expect((await guards.token(GUARD, BRIEF))?.lifeMs).toBeGreaterThanOrEqual(10 * LONG);
  });

  it('never gives a token again, after a write or an expiry', async () => {
    const store = await open();
    const { guards } = store;
    const tokens = [await guards.token(GUARD, BRIEF)];
    await outlastBrief(store);
    for (let i = 0; i < 50; i++) {
      tokens.push(await guards.token(GUARD, LONG));
      await guards.end(GUARD, await guards.begin(GUARD, LONG, false), {});
    }
    expect(new Set(tokens.map((token) => token!.value)).size).toBe(51);
  });

  it('drops both direct entries and voids their leases as a write begins', async () => {
    const store = await open();
    for (const entry of [ENTRY, directEntry(GUARD, 'string')]) {
      await fill(store, bytes('old'), entry);
      const id = await lease(store, { entry, seen: bytes('old') });
      const fence = await store.guards.begin(GUARD, LONG, false);
      expect(await store.entries.read(entry)).toBeUndefined();
      expect(await store.entries.fill(entry, id, bytes('old'), LONG)).toBe(false);
      await store.guards.end(GUARD, fence, {});
    }
  });

  it('gives no token and no lease until the last writer has left', async () => {
    const store = await open();
    const { guards } = store;
    const fences = await Promise.all([1, 2].map(() => guards.begin(GUARD, LONG, false)));
    for (const fence of fences) {
      expect(await guards.token(GUARD, LONG)).toBeUndefined();
      expect(await claim(store)).toEqual({ status: 'fenced' });
      expect(await guards.end(GUARD, fence, {})).toBe('ended');
    }
    expect(await guards.token(GUARD, LONG)).toBeDefined();
    expect((await claim(store)).status).toBe('granted');
  });

  it('lets a fence run out, never recreates it, and drops again at its end', async () => {
    const store = await open();
    const { guards } = store;
    const fence = await guards.begin(GUARD, LONG, false);
    await guards.renew(GUARD, fence, BRIEF);
    await outlastBrief(store);
    await guards.renew(GUARD, fence, LONG);
    const token = await guards.token(GUARD, LONG);
    await store.entries.fill(ENTRY, await lease(store), bytes('old'), LONG);

    expect(await guards.end(GUARD, fence, {})).toBe('lost');
    expect(await store.entries.read(ENTRY)).toBeUndefined();
    expect((await guards.token(GUARD, LONG))!.value).not.toBe(token!.value);
  });

  it("keeps a long fence standing when another writer's brief one runs out", async () => {
    const store = await open();
    const fence = await store.guards.begin(GUARD, LONG, false);
    await store.guards.begin(GUARD, BRIEF, false);
    await outlastBrief(store);
    expect(await claim(store)).toEqual({ status: 'fenced' });
    expect(await store.guards.end(GUARD, fence, {})).toBe('ended');
  });

  it("takes down no other writer's fence when an end runs twice", async () => {
    const { guards } = await open();
    const fence = await guards.begin(GUARD, LONG, false);
    await guards.end(GUARD, fence, {});
    await guards.begin(GUARD, LONG, false);
    expect(await guards.end(GUARD, fence, {})).toBe('lost');
    expect((await guards.inspect(GUARD)).fenced).toBe(true);
  });

  it.each([
    [LONG, true],
    [BRIEF, false],
  ])('leaves a fence to settle for %i ms', async (settleMs, fenced) => {
    const store = await open();
    await store.guards.end(GUARD, await store.guards.begin(GUARD, LONG, false), { settleMs });
    await outlastBrief(store);
    expect((await store.guards.inspect(GUARD)).fenced).toBe(fenced);
  });

  it('tells the state of a guard, on its own clock', async () => {
    const store = await open();
    const { guards } = store;
    expect(await guards.inspect(GUARD)).toEqual({ fenced: false });
    const before = store.now();
    await guards.end(GUARD, await guards.begin(GUARD, LONG, false), {});
    const after = store.now();
    await guards.raiseVersion(GUARD, '5', LONG);
    const token = await guards.token(GUARD, LONG);
    const { writtenAt, ...state } = await guards.inspect(GUARD);
    expect(state).toEqual({ token: token?.value, fenced: false, version: '5' });
    expect(writtenAt).toBeGreaterThan(before - 1000);
    expect(writtenAt).toBeLessThan(after + 1000);
  });
}
