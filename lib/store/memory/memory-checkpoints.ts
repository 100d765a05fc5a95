import type { Checkpoints } from '../features.js';
import type { Keyspace, Table } from './keyspace.js';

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
