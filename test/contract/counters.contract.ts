import { expect, it } from 'vitest';
import type { Open } from './subject.js';

export function countersContract(open: Open) {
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
}
