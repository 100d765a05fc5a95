/*
 * Judges a history against the promise: a read that starts after a write has returned never gets
 * the value from before that write. Each write gives its key a higher version, and all times are
 * on one monotonic clock.
 */

/** A write that has returned to its caller. */
export interface Write {
  key: string | number;
  version: number;
  /** Taken after the call has returned. */
  returnedAt: number;
}

/** A read that gave a value. One whose value was made from several keys counts once for each. */
export interface Read {
  key: string | number;
  version: number;
  /** Taken before the call was made. */
  startedAt: number;
  /** Whatever helps to trace a stale read. */
  note?: string;
}

/** A read that broke the promise. */
export interface StaleRead extends Read {
  /** The first write to return that it should have seen. */
  missed: Write;
}

/** What a history has shown so far. */
export interface Verdict {
  reads: number;
  writes: number;
  stale: number;
  /** The longest time from a write's return to the start of a read that missed it. */
  stalestMs: number;
  /** The first few stale reads. */
  examples: StaleRead[];
}

const MAX_EXAMPLES = 10;

/** Takes reads and writes in any order. It keeps reads only until they are judged. */
export class Checker {
  /** For each key, the writes that raised the floor. Both times and versions ascend. */
  private readonly floors = new Map<Write['key'], Write[]>();
  private waiting: Read[] = [];
  private readonly tally: Verdict = { reads: 0, writes: 0, stale: 0, stalestMs: 0, examples: [] };

  /** `onStale` hears of every stale read, for a caller that sorts them by fault. */
  constructor(private readonly onStale?: (read: StaleRead) => void) {}

  write(write: Write): void {
    this.tally.writes++;
    const steps = this.floors.get(write.key) ?? [];
    this.floors.set(write.key, steps);
    const at = firstWhere(steps, ({ returnedAt }) => returnedAt > write.returnedAt);
    if ((steps[at - 1]?.version ?? -Infinity) >= write.version) return;
    const outranked = firstWhere(steps, ({ version }) => version > write.version) - at;
    steps.splice(at, outranked, write);
  }

  read(read: Read): void {
    this.waiting.push(read);
  }

  /**
   * Judges the reads that started before `time`. Every write that returned before then must have
   * been reported. In a long run, call it often with the time up to which all processes have.
   */
  judge(time = Infinity): Verdict {
    const reads = this.waiting;
    this.waiting = [];
    for (const read of reads) {
      if (read.startedAt < time) this.judgeOne(read);
      else this.waiting.push(read);
    }
    return { ...this.tally, examples: [...this.tally.examples] };
  }

  private judgeOne(read: Read): void {
    const { tally } = this;
    tally.reads++;
    const steps = this.floors.get(read.key) ?? [];
    const missed = steps[firstWhere(steps, ({ version }) => version > read.version)];
    if (!missed || missed.returnedAt >= read.startedAt) return;
    tally.stale++;
    tally.stalestMs = Math.max(tally.stalestMs, read.startedAt - missed.returnedAt);
    if (tally.examples.length < MAX_EXAMPLES) tally.examples.push({ ...read, missed });
    this.onStale?.({ ...read, missed });
  }
}

/** A binary search. `holds` must be false for a first part of the list, and true for the rest. */
function firstWhere<T>(list: readonly T[], holds: (item: T) => boolean): number {
  let low = 0;
  for (let high = list.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (holds(list[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}
