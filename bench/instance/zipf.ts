import { hash } from 'node:crypto';
import { sum } from '../timing.js';

/** A repeatable series of ranks below `keys`, where rank r is drawn in proportion to 1 / (r + 1). */
export function zipfSeries(keys: number, length: number, seed: number): number[] {
  const weights = Array.from({ length: keys }, (_, rank) => 1 / (rank + 1));
  const total = sum(weights);
  let reached = 0;
  const bounds = weights.map((weight) => (reached += weight / total));
  return Array.from({ length }, (_, i) => {
    const draw = hash('sha1', `${seed}:${i}`, 'buffer').readUInt32BE() / 2 ** 32;
    return bounds.findIndex((bound) => draw < bound);
  });
}
