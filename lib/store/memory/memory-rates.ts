import type { Rates } from '../features.js';
import type { Keyspace, Table } from './keyspace.js';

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
