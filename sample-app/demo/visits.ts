import { randomInt } from 'node:crypto';
import { USERS } from '../permissions/accounts.js';

const SEEDED_PRODUCTS = 30;

export interface Visit {
  path: string;
  method?: string;
  as?: string;
  body?: object;
}

/** A few products get most of the attention. */
const product = (): number => 1 + Math.floor(SEEDED_PRODUCTS * Math.random() ** 3);

/** What visitors do, and how many times in a thousand. */
const MIX: [weight: number, visit: () => Visit][] = [
  [440, () => ({ path: `/products/${product()}` })],
  [150, () => ({ path: `/prices?ids=${product()},${product()}` })],
  [120, () => ({ path: '/' })],
  [100, () => ({ path: `/products?page=${randomInt(1, 4)}&size=10` })],
  [80, () => ({ path: '/me', as: USERS[randomInt(USERS.length)] })],
  [75, () => ({ path: `/products/${product()}/views`, method: 'POST' })],
  // A crawler that guesses ids, which the Bloom filter turns away.
  [30, () => ({ path: `/products/${randomInt(100_000, 1_000_000)}` })],
  [
    5,
    () => ({
      path: `/prices/${product()}`,
      method: 'PUT',
      as: 'alice',
      body: { priceCents: 50 * randomInt(20, 200) },
    }),
  ],
];

const LOTS = MIX.flatMap(([weight, visit]) => Array.from({ length: weight }, () => visit));

/** Visits without end. Each thousand holds the whole mix, in a new order. */
export function* visits(): Generator<Visit, never> {
  for (;;) {
    const lots = LOTS.map((visit) => ({ visit, place: Math.random() }));
    for (const { visit } of lots.sort((a, b) => a.place - b.place)) yield visit();
  }
}
