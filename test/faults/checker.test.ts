import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Checker } from './checker.js';

describe('Checker', () => {
  it('agrees with the definition of a stale read, in whatever order it is told', () => {
    const key = fc.nat(2);
    const small = fc.nat(12);
    const writes = fc.array(fc.record({ key, version: small, returnedAt: small }), { size: '+1' });
    const reads = fc.array(fc.record({ key, version: small, startedAt: small }));
    fc.assert(
      fc.property(writes, reads, (writes, reads) => {
        const checker = new Checker();
        for (const read of reads) checker.read(read);
        for (const write of writes) checker.write(write);
        const ages = reads.flatMap((read) => {
          const missed = writes
            .filter((write) => write.key === read.key && write.version > read.version)
            .map((write) => read.startedAt - write.returnedAt);
          return missed.some((age) => age > 0) ? [Math.max(...missed)] : [];
        });
        expect(checker.judge()).toMatchObject({
          reads: reads.length,
          stale: ages.length,
          stalestMs: Math.max(0, ...ages),
        });
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  it('keeps a read until the writes before it can have been reported', () => {
    const checker = new Checker();
    checker.read({ key: 'a', version: 1, startedAt: 20 });
    expect(checker.judge(10).reads).toBe(0);
    const missed = { key: 'a', version: 2, returnedAt: 15 };
    checker.write(missed);
    expect(checker.judge(30)).toMatchObject({ reads: 1, stale: 1, examples: [{ missed }] });
  });
});
