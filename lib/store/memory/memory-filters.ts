import type { BuiltShard, FilterAnswer, Filters, ShardState } from '../features.js';
import { fingerprint, hasBits, setBits } from '../filter-bits.js';
import type { Keyspace, Table } from './keyspace.js';

interface Journal {
  build?: { id: string; deadline: number };
  /** A key's hashes followed by its writer, and until when the write may commit. */
  keys: Map<string, number>;
}

/** The Bloom filters of the embedded store. */
export class MemoryFilters implements Filters {
  private readonly shards: Table<BuiltShard & { builtAt: number }>;
  private readonly journals: Table<Journal>;

  constructor(private readonly keyspace: Keyspace) {
    this.shards = keyspace.table('filter');
    this.journals = keyspace.table('journal');
  }

  test(cache: string, id: string, stamp: string): Promise<FilterAnswer> {
    const { shard, hashes } = fingerprint(id);
    const filter = this.shards.get(nameOf(cache, shard));
    if (filter?.stamp !== stamp) return Promise.resolve('unknown');
    return Promise.resolve(hasBits(filter.bitmap, filter.shape, hashes) ? 'maybe' : 'no');
  }

  add(cache: string, id: string, writer: string, holdMs: number): Promise<boolean> {
    const { shard, hashes } = fingerprint(id);
    const name = nameOf(cache, shard);
    const filter = this.shards.get(name);
    if (filter) setBits(filter.bitmap, filter.shape, hashes);
    const journal = this.journal(name, holdMs);
    const building = this.openBuildOf(journal) !== undefined;
    const kept = journal.keys.delete(hashes + writer);
    if (building || holdMs > 0) journal.keys.set(hashes + writer, this.keyspace.now() + holdMs);
    if (!building) this.forgetFinished(journal);
    return Promise.resolve(kept);
  }

  writing(cache: string, shard: number): Promise<string[]> {
    const now = this.keyspace.now();
    const keys = [...(this.journals.get(nameOf(cache, shard))?.keys ?? [])];
    return Promise.resolve(
      keys.filter(([, until]) => until > now).map(([key]) => key.slice(0, 16)),
    );
  }

  openBuild(cache: string, shard: number, build: string, holdMs: number): Promise<void> {
    const journal = this.journal(nameOf(cache, shard), holdMs);
    journal.build = { id: build, deadline: this.keyspace.now() + holdMs };
    return Promise.resolve();
  }

  renewBuild(cache: string, shard: number, build: string, holdMs: number): Promise<void> {
    const open = this.openBuildOf(this.journals.get(nameOf(cache, shard))) === build;
    return open ? this.openBuild(cache, shard, build, holdMs) : Promise.resolve();
  }

  install(cache: string, shard: number, built: BuiltShard): Promise<boolean> {
    const name = nameOf(cache, shard);
    const journal = this.journals.get(name);
    if (!journal || this.openBuildOf(journal) !== built.build) return Promise.resolve(false);
    const bitmap = Buffer.from(built.bitmap);
    for (const key of journal.keys.keys()) setBits(bitmap, built.shape, key.slice(0, 16));
    this.shards.set(name, { ...built, bitmap, builtAt: this.keyspace.now() }, built.lifeMs);
    journal.build = undefined;
    this.forgetFinished(journal);
    return Promise.resolve(true);
  }

  inspect(cache: string, shard: number): Promise<ShardState | undefined> {
    const filter = this.shards.get(nameOf(cache, shard));
    if (!filter) return Promise.resolve(undefined);
    let bitsSet = 0;
    for (let byte of filter.bitmap) for (; byte !== 0; byte &= byte - 1) bitsSet++;
    const { builtAt, stamp, shape } = filter;
    return Promise.resolve({ builtAt, stamp, shape, bitsSet });
  }

  private journal(name: string, holdMs: number): Journal {
    const journal = this.journals.get(name) ?? { keys: new Map<string, number>() };
    this.journals.set(name, journal, Math.max(this.journals.life(name), holdMs));
    return journal;
  }

  private openBuildOf(journal: Journal | undefined): string | undefined {
    const build = journal?.build;
    return build && build.deadline > this.keyspace.now() ? build.id : undefined;
  }

  /** From the oldest key to the first unfinished one, so that a bulk write stays linear. */
  private forgetFinished({ keys }: Journal): void {
    const now = this.keyspace.now();
    for (const [key, deadline] of keys) {
      if (deadline > now) return;
      keys.delete(key);
    }
  }
}

function nameOf(cache: string, shard: number): string {
  return `${cache}:${String(shard)}`;
}
