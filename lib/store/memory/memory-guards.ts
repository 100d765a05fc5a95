import { directEntry } from '../address.js';
import {
  type Ended,
  type Ending,
  type Guards,
  type GuardState,
  type Offer,
  type Token,
  WRITE_MEMORY_MS,
} from '../guards.js';
import type { Keyspace, Table } from './keyspace.js';
import type { MemoryEntries } from './memory-entries.js';

/** Exists only while every overlapping writer is one that makes an offer. */
interface Contest {
  version?: string;
  best?: Offer;
}

/** The guards of the embedded store. */
export class MemoryGuards implements Guards {
  private readonly tokens: Table<string>;
  private readonly fences: Table<Map<string, number>>;
  private readonly contests: Table<Contest>;
  private readonly versions: Table<string>;
  private readonly writes: Table<number>;

  constructor(
    private readonly keyspace: Keyspace,
    private readonly entries: MemoryEntries,
  ) {
    this.tokens = keyspace.table('token');
    this.fences = keyspace.table('fence');
    this.contests = keyspace.table('contest');
    this.versions = keyspace.table('version');
    this.writes = keyspace.table('written');
  }

  token(guard: string, lifeMs: number): Promise<Token | undefined> {
    let value = this.tokens.get(guard);
    if (value === undefined && this.isFenced(guard)) return Promise.resolve(undefined);
    if (value === undefined || this.tokens.life(guard) < lifeMs) {
      value ??= this.keyspace.mint();
      this.tokens.set(guard, value, lifeMs * 1.25);
    }
    return Promise.resolve({ value, lifeMs: this.tokens.life(guard) });
  }

  begin(guard: string, fenceMs: number, offering: boolean): Promise<string> {
    this.drop(guard);
    const writers = this.liveWriters(guard);
    if (!offering) this.contests.delete(guard);
    else if (writers.size === 0) this.contests.set(guard, {}, fenceMs);
    const fence = this.keyspace.mint();
    this.stand(guard, writers, fence, fenceMs);
    return Promise.resolve(fence);
  }

  beginUnlessOlder(guard: string, fenceMs: number, version: string): Promise<string | undefined> {
    const older = version < (this.versions.get(guard) ?? '');
    return older ? Promise.resolve(undefined) : this.begin(guard, fenceMs, true);
  }

  renew(guard: string, fence: string, fenceMs: number): Promise<void> {
    const writers = this.liveWriters(guard);
    if (writers.has(fence)) this.stand(guard, writers, fence, fenceMs);
    return Promise.resolve();
  }

  end(guard: string, fence: string, { settleMs, forgetVersion, offer }: Ending): Promise<Ended> {
    this.drop(guard);
    const writers = this.liveWriters(guard);
    const stood = writers.delete(fence);
    if (stood && settleMs) this.stand(guard, writers, fence, settleMs);
    if (forgetVersion) this.versions.delete(guard);
    if (!stood || !offer || settleMs) this.contests.delete(guard);
    const accepted = offer !== undefined && this.weigh(guard, offer);
    if (writers.size === 0) {
      const best = this.contests.get(guard)?.best;
      if (best?.entry === offer?.entry && best) this.store(guard, best);
      this.contests.delete(guard);
      this.fences.delete(guard);
    }
    return Promise.resolve(!stood ? 'lost' : accepted ? 'accepted' : 'ended');
  }

  raiseVersion(guard: string, version: string, lifeMs: number): Promise<boolean> {
    return Promise.resolve(this.raise(guard, version, lifeMs) <= version);
  }

  inspect(guard: string): Promise<GuardState> {
    return Promise.resolve({
      token: this.tokens.get(guard),
      fenced: this.isFenced(guard),
      writtenAt: this.writes.get(guard),
      version: this.versions.get(guard),
    });
  }

  /** Whether any writer's fence stands. */
  isFenced(guard: string): boolean {
    return this.liveWriters(guard).size > 0;
  }

  private drop(guard: string): void {
    this.tokens.delete(guard);
    this.entries.drop(directEntry(guard, 'number'));
    this.entries.drop(directEntry(guard, 'string'));
    this.writes.set(guard, this.keyspace.now(), WRITE_MEMORY_MS);
  }

  /** A writer past its deadline may have committed anything, so no offer can win. */
  private liveWriters(guard: string): Map<string, number> {
    const writers = this.fences.get(guard) ?? new Map<string, number>();
    for (const [fence, deadline] of writers) {
      if (deadline > this.keyspace.now()) continue;
      writers.delete(fence);
      this.contests.delete(guard);
    }
    return writers;
  }

  private stand(guard: string, writers: Map<string, number>, fence: string, ms: number): void {
    writers.set(fence, this.keyspace.now() + ms);
    const lifeMs = Math.max(this.fences.life(guard), ms);
    this.fences.set(guard, writers, lifeMs);
    this.contests.expire(guard, lifeMs);
  }

  /** Gives the highest version seen before this one. */
  private raise(guard: string, version: string, lifeMs: number): string {
    const seen = this.versions.get(guard) ?? '';
    if (version >= seen) {
      this.versions.set(guard, version, Math.max(this.versions.life(guard), lifeMs));
    }
    return seen;
  }

  private weigh(guard: string, offer: Offer): boolean {
    const seen = this.raise(guard, offer.version, offer.versionLifeMs);
    const contest = this.contests.get(guard);
    if (!contest || offer.version < (contest.version ?? '')) return false;
    const newest = offer.version > seen && offer.version !== contest.version;
    contest.version = offer.version;
    contest.best = newest && offer.record ? offer : undefined;
    return contest.best !== undefined;
  }

  private store(guard: string, { entry, record, tokenAt, lifeMs }: Offer): void {
    if (!record) return;
    const bytes = Buffer.from(record);
    if (tokenAt !== undefined) {
      const token = this.keyspace.mint();
      this.tokens.set(guard, token, lifeMs);
      bytes.write(token, tokenAt, 'latin1');
    }
    this.entries.put(entry, bytes, lifeMs);
  }
}
