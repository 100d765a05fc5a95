import { appendFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Setup } from '../subjects/subject.js';
import { sharedNow } from '../timing.js';
import { valuesOf, type Value } from '../values.js';

export const keysUpTo = (length: number): string[] => Array.from({ length }, (_, n) => `${n}`);

/**
 * Stands for the database, where every key but a negative one has a row. A row's version is the
 * length of its file, which processes can share without putting load on Redis.
 */
export class Origin {
  loads = 0;
  lastLoadEndedAt = 0;
  readonly rowOf: (key: string, version?: number) => Value;

  constructor(private readonly setup: Setup) {
    this.rowOf = valuesOf(setup.shape);
  }

  async load(key: string): Promise<Value | null> {
    this.loads++;
    if (key.startsWith('-')) return null;
    if (!this.setup.originMs) return this.rowOf(key);
    const version = await this.roundTrip(() => this.versionOf(key));
    this.lastLoadEndedAt = sharedNow();
    return this.rowOf(key, version);
  }

  loadMany(keys: string[]): Promise<Value[]> {
    this.loads += keys.length;
    return Promise.resolve(keys.map((key) => this.rowOf(key)));
  }

  /** Gives the lowest version that a row holding this update can have. */
  update(key: string): Promise<number> {
    return this.roundTrip(() => {
      const before = this.versionOf(key);
      if (this.setup.database) appendFileSync(join(this.setup.database, key), '.');
      return before + 1;
    });
  }

  private versionOf(key: string): number {
    const { database } = this.setup;
    return database ? (statSync(join(database, key), { throwIfNoEntry: false })?.size ?? 0) : 0;
  }

  private async roundTrip(query: () => number): Promise<number> {
    const oneWay = (this.setup.originMs ?? 0) / 2;
    await sleep(oneWay);
    const result = query();
    await sleep(oneWay);
    return result;
  }
}
