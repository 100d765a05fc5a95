import type { Cache } from '../cache.js';
import type { Call } from '../read/call.js';
import type { Snapshot } from '../snapshot.js';
import type { Watch } from '../watches.js';
import type { Counted } from './popularity.js';

/** The share of its life after which a hot entry is refreshed. */
export const AGING_SHARE = 0.8;

/** The measured cost of an entry's own objects. */
const ENTRY_BYTES = 900;
/** An entry holds its bytes, their decoded form, and perhaps a rendered response. */
const BYTES_PER_PAYLOAD_BYTE = 6;

/** A result in this process's memory. */
export class LocalEntry implements Counted {
  readonly cache: Cache;
  readonly id: string;
  readonly hash: number;
  readonly tags: string;
  readonly table: Map<unknown, LocalEntry>;
  readonly slot: string | number;
  readonly size: number;
  /** When a hit should next ask whether the entry is worth refreshing, or has expired. */
  reviewAt: number;
  /** Set by such a hit, for the reader to act on. */
  aging = false;
  /** Hits that the tier has not yet taken into account. */
  hits = 0;

  constructor(
    call: Call,
    readonly snapshot: Snapshot,
    readonly watch: Watch,
    /** On the store's clock. */
    readonly storedAt: number,
    /** On the monotonic clock. Infinite for a pinned entry. */
    readonly expiresAt: number,
    lifeMs: number,
  ) {
    this.cache = call.cache;
    this.id = call.id;
    this.hash = call.hash;
    this.tags = call.tags;
    this.table = call.address.table;
    this.slot = call.address.slot;
    this.reviewAt = expiresAt - lifeMs * (1 - AGING_SHARE);
    const textLength = (typeof this.slot === 'string' ? this.slot.length : 0) + this.tags.length;
    this.size = ENTRY_BYTES + 2 * textLength + BYTES_PER_PAYLOAD_BYTE * snapshot.bytes;
  }
}
