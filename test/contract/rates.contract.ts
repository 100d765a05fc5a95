import { expect, it } from 'vitest';
import { LONG, type Open } from './subject.js';

export function ratesContract(open: Open) {
  it('spaces turns evenly, and books none that is too far off', async () => {
    const { rates } = await open();
    const reserve = (maxWaitMs: number) => rates.reserve('c', 1000 / LONG, maxWaitMs);
    expect(await reserve(0)).toBe(0);
    expect(await reserve(LONG)).toBeCloseTo(LONG, -5);
    expect(await reserve(LONG)).toBeUndefined();
    expect(await reserve(2 * LONG)).toBeCloseTo(2 * LONG, -5);
    expect(await rates.reserve('other', 1, 0)).toBe(0);
  });
}
