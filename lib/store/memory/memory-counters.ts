import type { CounterBatch, Counters } from '../features.js';

/** The counters of the embedded store. */
export class MemoryCounters implements Counters {
  private readonly counts = new Map<string, number>();
  private readonly sequences = new Map<string, number>();

  add(counter: string, shard: number, batch: CounterBatch): Promise<void> {
    const sender = `${counter}:${String(shard)}:${batch.writer}`;
    if (batch.sequence > (this.sequences.get(sender) ?? 0)) {
      this.sequences.set(sender, batch.sequence);
      for (const [id, amount] of batch.increments) {
        const name = `${counter}:${id}`;
        this.counts.set(name, (this.counts.get(name) ?? 0) + amount);
      }
    }
    return Promise.resolve();
  }

  /** Sets every count to zero. */
  clear(): void {
    this.counts.clear();
  }

  read(counter: string, _shard: number, id: string): Promise<number> {
    return Promise.resolve(this.counts.get(`${counter}:${id}`) ?? 0);
  }
}
