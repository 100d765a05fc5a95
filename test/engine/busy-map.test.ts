import { expect, it } from 'vitest';
import { BusyMap } from '../../lib/busy-map.js';
import { range } from '../support/stores.js';

it('keeps its entries while thousands of others come and go', () => {
  const map = new BusyMap<number, string>();
  for (const key of range(5000)) {
    map.set(key, `value ${key}`);
    if (key % 1000 !== 0) map.delete(key);
  }

  const kept = range(5000).flatMap((key) => map.get(key) ?? []);

  expect(kept).toEqual(['value 0', 'value 1000', 'value 2000', 'value 3000', 'value 4000']);
});
