import { expect, it } from 'vitest';
import type { Open } from './subject.js';

export function checkpointsContract(open: Open) {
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
