import { expect, it } from 'vitest';
import { lockTopic } from '../../lib/store/features.js';
import { listen, LONG, type Open } from './subject.js';

export function locksContract(open: Open) {
  it('has one holder for each resource', async () => {
    const { locks } = await open();
    const attempts = await Promise.all(Array.from({ length: 20 }, () => locks.acquire('a', LONG)));
    expect(attempts.filter(Boolean)).toHaveLength(1);
    expect(await locks.acquire('b', LONG)).toBeDefined();
  });

  it('wakes waiters on a release, and gives each holder a higher token', async () => {
    const store = await open();
    const { topics } = await listen(store);
    for (let i = 0, last = 0; i < 10; i++) {
      const lock = (await store.locks.acquire('a', LONG))!;
      expect(Number.isSafeInteger(lock.token) && lock.token > last).toBe(true);
      expect(await lock.extend(LONG)).toBe(true);
      await lock.release();
      last = lock.token;
    }
    await expect.poll(topics).toEqual(Array(10).fill(lockTopic('a')));
  });

  it("lets a lease run out, and its holder not touch the next one's", async () => {
    const { locks } = await open();
    const first = (await locks.acquire('a', LONG))!;
    await first.extend(20);
    await expect.poll(() => locks.acquire('a', LONG)).toBeDefined();
    expect(await first.extend(LONG)).toBe(false);
    await first.release();
    expect(await locks.acquire('a', LONG)).toBeUndefined();
  });
}
