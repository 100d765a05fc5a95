import { expect, vi } from 'vitest';
import { directEntry, keyGuard } from '../../lib/store/address.js';
import type { BusListener } from '../../lib/store/bus.js';
import type { ClaimRequest } from '../../lib/store/entries.js';
import type { Store } from '../../lib/store/store.js';

/** Gives an empty store, for the length of the test. */
export type Open = () => Promise<Store>;

/** Brings the expiry of a store's queues closer by `ms`, which is too long to wait for. */
export type AgeQueues = (store: Store, ms: number) => unknown;

/** No test waits for this to pass, and none is too slow for it. */
export const LONG = 600_000;
/** Tests poll until this has passed. Renewing for it shows that a renewal sets the deadline. */
export const BRIEF = 1;

export const GUARD = keyGuard('product', '7');
export const ENTRY = directEntry(GUARD, 'number');

export const bytes = (text: string) => Buffer.from(text);

export function claim({ entries }: Store, request: Partial<ClaimRequest> = {}) {
  const usual = { entry: ENTRY, guard: GUARD, stamp: 'stamp', seen: bytes(''), leaseMs: LONG };
  return entries.claim({ ...usual, ...request });
}

export async function lease(store: Store, request?: Partial<ClaimRequest>) {
  const answer = await claim(store, request);
  if (answer.status !== 'granted') throw new Error(`No lease was granted: ${answer.status}`);
  return answer.lease;
}

export async function fill(store: Store, record: Buffer, entry = ENTRY, lifeMs = LONG) {
  const id = await lease(store, { entry, guard: undefined });
  expect(await store.entries.fill(entry, id, record, lifeMs)).toBe(true);
}

export async function listen({ bus }: Store, instance = 'listener') {
  const listener = {
    invalidated: vi.fn<BusListener['invalidated']>(),
    acknowledged: vi.fn<BusListener['acknowledged']>(),
    woken: vi.fn<BusListener['woken']>(),
    lost: vi.fn<BusListener['lost']>(),
  };
  const subscription = await bus.listen(instance, listener);
  return { ...listener, subscription, topics: () => listener.woken.mock.calls.flat() };
}

/** Waits until the store's clock has moved on by more than `BRIEF`. */
export async function outlastBrief(store: Store) {
  const entry = '{timer}';
  await fill(store, bytes('x'), entry, BRIEF + 2);
  await expect.poll(() => store.entries.read(entry), { interval: 2 }).toBeUndefined();
}
