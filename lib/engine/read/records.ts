import type { Clock } from '../../clock.js';
import { decodeRecord, type EntryRecord } from '../../codec/record.js';
import type { Store } from '../../store/store.js';
import { LocalEntry } from '../local/local-entry.js';
import type { LocalTier } from '../local/local-tier.js';
import { Snapshot } from '../snapshot.js';
import type { Stamps } from '../stamps.js';
import { Answer } from './answer.js';
import { understands } from './definition.js';
import type { Flight } from './flights.js';

/** What the store holds for an entry. */
export interface Found {
  bytes: Buffer | undefined;
  /** The record, unless it is missing, unreadable or invalidated. It may have expired. */
  record: EntryRecord | undefined;
  /** The current stamp; `undefined` while one of the entry's guards is fenced. */
  stamp: string | undefined;
}

/** What records work with. */
export interface RecordsParts {
  store: Store;
  clock: Clock;
  stamps: Stamps;
  local: LocalTier | undefined;
}

/** Fetches records, tells the valid from the invalidated, and turns them into answers. */
export class Records {
  constructor(private readonly parts: RecordsParts) {}

  /** Reads the entry and its tokens side by side. `known` is a record that was just read. */
  find(flight: Flight, known?: Buffer): Promise<Found> {
    const reading = known
      ? Promise.resolve(known)
      : this.parts.store.entries.read(flight.call.entry);
    const stamp = this.stampOf(flight);
    return typeof stamp === 'string'
      ? reading.then((bytes) => this.judge(flight, bytes, stamp))
      : Promise.all([reading, stamp]).then((both) => this.judge(flight, ...both));
  }

  /** `find`, for a caller that expects no record and will learn of one when it asks for a lease. */
  async presumeMissing(flight: Flight): Promise<Found> {
    return { bytes: undefined, record: undefined, stamp: await this.stampOf(flight) };
  }

  /** Whether stored bytes are a record with this stamp that has not expired. */
  isFresh(bytes: Buffer, stamp: string): boolean {
    const record = decodeRecord(bytes);
    return record?.stamp === stamp && record.freshUntil > this.parts.store.now();
  }

  /** Gives `undefined` if the value cannot be restored for this caller. */
  open(
    flight: Flight,
    record: EntryRecord,
    outcome: 'store' | 'stale',
    now: number,
  ): Answer | undefined {
    const { policy, cache, invocation } = flight.call;
    if (!understands(invocation, record)) return undefined;
    const lasting = outcome === 'store' && policy.local && this.parts.local !== undefined;
    const snapshot = new Snapshot(cache.codec, record.payload, record.kind);
    try {
      snapshot.open(policy.frozen, lasting);
    } catch {
      cache.counters.unreadable++;
      return undefined;
    }
    const answer = new Answer(outcome, snapshot, undefined, policy.frozen);
    return outcome === 'store' ? this.keep(flight, record, answer, now) : answer;
  }

  /** Puts a stored record in memory too, to expire when the store's copy does. */
  keep({ call, watch }: Flight, record: EntryRecord, answer: Answer, now: number): Answer {
    const { clock, local } = this.parts;
    const { storedAt, freshUntil } = record;
    const freshFor = freshUntil - now;
    if (local && call.policy.local && answer.snapshot) {
      const expiresAt = call.pinned && record.kind === 'value' ? Infinity : clock.now() + freshFor;
      const lifeMs = freshUntil - storedAt;
      local.keep(new LocalEntry(call, answer.snapshot, watch, storedAt, expiresAt, lifeMs));
    }
    return answer.stored(storedAt, Math.max(freshFor, 0));
  }

  private stampOf({ call, watch }: Flight): string | Promise<string | undefined> {
    return this.parts.stamps.current(call.stamped, call.tokenLife, watch);
  }

  private judge(
    flight: Flight,
    bytes: Buffer | undefined,
    stamp: string | undefined,
  ): Found | Promise<Found> {
    const { call } = flight;
    const record = bytes && decodeRecord(bytes);
    if (record?.stamp === stamp && record?.tags === call.tags) return { bytes, record, stamp };
    if (bytes && !record) call.cache.counters.unreadable++;
    if (!record || stamp === undefined || !call.isCoveredBy(record.tags)) {
      return { bytes, record: undefined, stamp };
    }
    return this.recheck(flight, bytes, record);
  }

  /**
   * A record that does not match may still be valid: it can carry more tags than this caller
   * knows of, or a token that was minted after the one in memory was evicted.
   */
  private async recheck(flight: Flight, bytes: Buffer, record: EntryRecord): Promise<Found> {
    const { call, watch } = flight;
    if (record.tags !== call.tags) {
      const tags = record.tags.split(' ');
      for (const tag of tags) watch.add(tag);
      call.carry(tags);
    }
    const stamp = await this.parts.stamps.fetch(call.stamped, call.tokenLife, watch);
    return { bytes, record: record.stamp === stamp ? record : undefined, stamp };
  }
}
