import { expect, it } from 'vitest';
import { LONG, type Open } from './subject.js';

export function talliesContract(open: Open) {
  it("counts each writer's batch once, however often it is sent", async () => {
    const { counters } = await open();
    const add = (writer: string, sequence: number, amounts: Record<string, number>) =>
      counters.add('views', 2, { writer, sequence, increments: new Map(Object.entries(amounts)) });
    await add('w', 1, { a: 1, b: 2 ** 40 });
    await add('w', 2, { a: 10, b: -1 });
    await add('w', 2, { a: 10, b: -1 });
    await add('w', 1, { a: 1 });
    await add('other', 1, { a: 100 });
    const counts = await Promise.all(['a', 'b', 'c'].map((id) => counters.read('views', 2, id)));
    expect(counts).toEqual([111, 2 ** 40 - 1, 0]);
    expect(await counters.read('likes', 2, 'a')).toBe(0);
  });

  it('spaces turns evenly, and books none that is too far off', async () => {
    const { rates } = await open();
    const reserve = (maxWaitMs: number) => rates.reserve('c', 1000 / LONG, maxWaitMs);
    expect(await reserve(0)).toBe(0);
    expect(await reserve(LONG)).toBeCloseTo(LONG, -5);
    expect(await reserve(LONG)).toBeUndefined();
    expect(await reserve(2 * LONG)).toBeCloseTo(2 * LONG, -5);
    expect(await rates.reserve('other', 1, 0)).toBe(0);
  });

  it('keeps the checkpoint of the highest fencing token', async () => {
    const { checkpoints } = await open();
    const [name, token] = ['}a b', 1_800_000_000_000_001];
    expect(await checkpoints.load(name)).toBeUndefined();
    expect(await checkpoints.save(name, 'first', token)).toBe(true);
    expect(await checkpoints.save(name, '{"at":"😀\\n"}', token)).toBe(true);
    expect(await checkpoints.save(name, 'older', token - 1)).toBe(false);
    expect(await checkpoints.load(name)).toBe('{"at":"😀\\n"}');
  });
}
