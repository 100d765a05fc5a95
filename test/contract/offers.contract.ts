import { expect, it } from 'vitest';
import { type Offer, TOKEN_LENGTH } from '../../lib/store/guards.js';
import { BRIEF, bytes, ENTRY, GUARD, LONG, type Open, outlastBrief } from './subject.js';

export function offersContract(open: Open) {
  async function setUp() {
    const store = await open();
    const { guards, entries } = store;
    const begin = (fenceMs = LONG) => guards.begin(GUARD, fenceMs, true);
    const offer = (fence: string, version: string, more?: Partial<Offer>, settleMs?: number) => {
      const usual = { entry: ENTRY, record: bytes(`v${version}`), tokenAt: undefined };
      const offer = { version, versionLifeMs: LONG, lifeMs: LONG, ...usual, ...more };
      return guards.end(GUARD, fence, { offer, settleMs });
    };
    const stored = async () => (await entries.read(ENTRY))?.toString();
    return { store, guards, begin, offer, stored };
  }

  it("stores a lone writer's offer", async () => {
    const { begin, offer, stored } = await setUp();
    expect(await offer(await begin(), '1')).toBe('accepted');
    expect(await stored()).toBe('v1');
  });

  it("writes the key's new token into the record", async () => {
    const { guards, begin, offer, stored } = await setUp();
    await offer(await begin(), '1', { record: bytes(`<${' '.repeat(TOKEN_LENGTH)}>`), tokenAt: 1 });
    expect(await stored()).toBe(`<${(await guards.token(GUARD, BRIEF))?.value}>`);
  });

  it.each([
    ['1', '2', 'v2'],
    ['2', '1', 'v2'],
    ['2', '2', undefined],
  ])('of overlapping versions %s and %s stores %s, at the end', async (first, last, winner) => {
    const { begin, offer, stored } = await setUp();
    const fences = [await begin(), await begin()] as const;
    await offer(fences[0], first);
    expect(await stored()).toBeUndefined();
    await offer(fences[1], last);
    expect(await stored()).toBe(winner);
  });

  it('lets an offer with no record outrank a lower one', async () => {
    const { begin, offer, stored } = await setUp();
    const fences = [await begin(), await begin()] as const;
    expect(await offer(fences[0], '2', { record: undefined })).toBe('ended');
    expect(await offer(fences[1], '1')).toBe('ended');
    expect(await stored()).toBeUndefined();
  });

  it.each(['before', 'after'])('stores nothing if a plain write began %s it', async (order) => {
    const { guards, begin, offer, stored } = await setUp();
    const early = order === 'after' ? await begin() : undefined;
    const plain = await guards.begin(GUARD, LONG, false);
    const fence = early ?? (await begin());
    await guards.end(GUARD, plain, {});
    expect(await offer(fence, '1')).toBe('ended');
    expect(await stored()).toBeUndefined();
  });

  it('stores nothing if an overlapping writer failed, or died', async () => {
    const { store, guards, begin, offer, stored } = await setUp();
    const first = await begin();
    await guards.end(GUARD, await begin(), {});
    expect(await offer(first, '1')).toBe('ended');

    const second = await begin();
    await begin(BRIEF);
    await outlastBrief(store);
    expect(await offer(second, '2')).toBe('ended');
    expect(await stored()).toBeUndefined();
  });

  it('stores nothing after a lost fence, or under one that is settling', async () => {
    const { store, begin, offer, stored } = await setUp();
    const fence = await begin(BRIEF);
    await outlastBrief(store);
    expect(await offer(fence, '1')).toBe('lost');
    expect(await stored()).toBeUndefined();
    expect(await offer(await begin(), '2', {}, LONG)).toBe('ended');
    expect(await stored()).toBeUndefined();
  });

  it('keeps the highest version through a delete, until told to forget it', async () => {
    const { guards, begin, offer, stored } = await setUp();
    await offer(await begin(), '5');
    await guards.end(GUARD, await guards.begin(GUARD, LONG, false), {});
    expect(await offer(await begin(), '5')).toBe('ended');
    expect(await guards.raiseVersion(GUARD, '4', LONG)).toBe(false);
    expect(await guards.raiseVersion(GUARD, '5', LONG)).toBe(true);

    await guards.end(GUARD, await begin(), { forgetVersion: true });
    await offer(await begin(), '1');
    expect(await stored()).toBe('v1');
  });

  it('forgets a version at the end of its life', async () => {
    const { store, guards } = await setUp();
    await guards.raiseVersion(GUARD, '5', BRIEF);
    await outlastBrief(store);
    expect(await guards.raiseVersion(GUARD, '4', LONG)).toBe(true);
  });

  it('does nothing for an offer that is known to be older', async () => {
    const { guards, begin, offer, stored } = await setUp();
    await offer(await begin(), '5');
    expect(await guards.beginUnlessOlder(GUARD, LONG, '4')).toBeUndefined();
    expect(await stored()).toBe('v5');
    await offer((await guards.beginUnlessOlder(GUARD, LONG, '6'))!, '6');
    expect(await stored()).toBe('v6');
  });
}
