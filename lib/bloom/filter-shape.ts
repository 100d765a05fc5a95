import { FILTER_SHARDS, type FilterShape } from '../store/filter-bits.js';

/** The most memory that one filter may take, in Redis and in the instance that builds it. */
export const MAX_FILTER_MIB = 512;

/** The size of each shard of a filter that holds `capacity` keys at `errorRate` or better. */
export function shapeFor(capacity: number, errorRate: number): FilterShape {
  const mean = capacity / FILTER_SHARDS;
  // Keys do not divide evenly, and a little headroom makes the rate a bound rather than a mean.
  const keys = 1.05 * (mean + 3 * Math.sqrt(mean));
  const bits = Math.ceil((keys * -Math.log(errorRate)) / Math.LN2 ** 2);
  const mib = Math.ceil((FILTER_SHARDS * bits) / 8 / 2 ** 20);
  if (mib > MAX_FILTER_MIB) {
    throw new RangeError(
      `\`bloom\` would take ${mib} MiB, and the limit is ${MAX_FILTER_MIB}. ` +
        'Lower `capacity` or raise `errorRate`',
    );
  }
  // An odd size keeps an even step from visiting only half of the bits.
  return { bits: Math.max(bits, 256) | 1, hashes: Math.max(Math.round(-Math.log2(errorRate)), 1) };
}

/** The share of absent keys that a shard with so many bits set lets through. */
export function errorRateOf({ bits, hashes }: FilterShape, bitsSet: number): number {
  return (bitsSet / bits) ** hashes;
}
