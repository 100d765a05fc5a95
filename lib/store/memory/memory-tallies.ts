import type { Checkpoints, CounterBatch, Counters, Rates } from '../features.js';
import type { Keyspace, Table } from './keyspace.js';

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

/** The rate limits of the embedded store. */
export class MemoryRates implements Rates {
  /** A record lives until the next turn is free. */
  private readonly bookings: Table<true>;

  constructor(keyspace: Keyspace) {
    this.bookings = keyspace.table('rate');
  }

  reserve(cache: string, perSecond: number, maxWaitMs: number): Promise<number | undefined> {
    const waitMs = this.bookings.life(cache);
    if (waitMs > maxWaitMs) return Promise.resolve(undefined);
    this.bookings.set(cache, true, waitMs + 1000 / perSecond);
    return Promise.resolve(waitMs);
  }
}

/** The checkpoints of the embedded store. */
export class MemoryCheckpoints implements Checkpoints {
  private readonly saved: Table<{ text: string; fencingToken: number }>;

  constructor(keyspace: Keyspace) {
    this.saved = keyspace.table('checkpoint');
  }

  load(name: string): Promise<string | undefined> {
    return Promise.resolve(this.saved.get(name)?.text);
  }

  save(name: string, text: string, fencingToken: number): Promise<boolean> {
    const current = fencingToken >= (this.saved.get(name)?.fencingToken ?? 0);
    if (current) this.saved.set(name, { text, fencingToken });
    return Promise.resolve(current);
  }
}
