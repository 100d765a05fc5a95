import fc from 'fast-check';
import { expect, it } from 'vitest';
import { encodeVersion } from '../../lib/codec/version.js';

const RUNS = { seed: 1, numRuns: 2000 };
const LIMIT = 2n ** 128n;

const order = <T extends number | bigint | string>(a: T, b: T) => (a < b ? -1 : a > b ? 1 : 0);
const encodedOrder = (a: unknown, b: unknown) => order(encodeVersion(a), encodeVersion(b));

const bigints = fc.bigInt({ min: 2n - LIMIT, max: LIMIT - 2n });
/** From here up, 64 bits of fraction hold every bit of a double. */
const numbers = fc
  .double({ min: -1e38, max: 1e38, noNaN: true })
  .filter((n) => n === 0 || Math.abs(n) >= 2 ** -12);
const dates = fc.date({ noInvalidDate: true });

it('orders numbers and bigints, in any mix, as JavaScript does', () => {
  const version = fc.oneof(bigints, numbers, fc.maxSafeInteger());
  fc.assert(
    fc.property(version, version, (a, b) => encodedOrder(a, b) === order(a, b)),
    RUNS,
  );
});

it('tells a bigint from its neighbour, however large', () => {
  fc.assert(
    fc.property(bigints, (n) => encodedOrder(n, n + 1n) === -1),
    RUNS,
  );
});

it('never puts two numbers in the wrong order, however small', () => {
  const tiny = fc.double({ min: -1, max: 1, noNaN: true });
  fc.assert(
    fc.property(tiny, tiny, (a, b) => [0, order(a, b)].includes(encodedOrder(a, b))),
    RUNS,
  );
});

it('orders Dates by their time', () => {
  fc.assert(
    fc.property(dates, dates, (a, b) => encodedOrder(a, b) === order(+a, +b)),
    RUNS,
  );
});

it('reads digits as text, as drivers give a 64-bit column', () => {
  fc.assert(
    fc.property(bigints, (n) => encodeVersion(` ${n} `) === encodeVersion(n)),
    RUNS,
  );
});

it.each([NaN, Infinity, LIMIT, -LIMIT, new Date(NaN), '', 'v2', null, undefined, true, {}])(
  'refuses %s',
  (version) => expect(() => encodeVersion(version)).toThrow('A version must be'),
);
