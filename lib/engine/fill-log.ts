import type { EntryRecord } from '../codec/record.js';

/** How many of an instance's latest fills are remembered. */
export const FILL_LOG_SIZE = 4096;

/** When a record was stored and when it expires, on the store's clock. */
export type Lifespan = Pick<EntryRecord, 'storedAt' | 'freshUntil'>;

/**
 * The records that this instance stored last, so that one that has since left the store can be
 * told from one that never existed. It is a ring: adding is all that has to be fast.
 */
export class FillLog {
  private readonly entries: string[] = [];
  private readonly storedAt: number[] = [];
  private readonly freshUntil: number[] = [];
  private added = 0;

  add(entry: string, { storedAt, freshUntil }: Lifespan): void {
    const at = this.added++ % FILL_LOG_SIZE;
    this.entries[at] = entry;
    this.storedAt[at] = storedAt;
    this.freshUntil[at] = freshUntil;
  }

  latest(entry: string): Lifespan | undefined {
    for (let back = 1; back <= this.entries.length; back++) {
      const at = (this.added - back) % FILL_LOG_SIZE;
      if (this.entries[at] !== entry) continue;
      return { storedAt: this.storedAt[at] ?? 0, freshUntil: this.freshUntil[at] ?? 0 };
    }
    return undefined;
  }
}
