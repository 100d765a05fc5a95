import { keyId } from '../../codec/key.js';
import { RECORD_ID_BYTES } from '../../codec/record.js';
import { directEntry, farEntry, keyGuard, nearEntry, tagGuard } from '../../store/address.js';
import type { ClaimRequest } from '../../store/entries.js';
import type { Cache } from '../cache.js';
import { FrequencySketch } from '../local/frequency-sketch.js';
import type { Counted } from '../local/popularity.js';
import type { Policy } from '../settings.js';
import { type Address, addressOf, type Definition, type Invocation } from './definition.js';
import { Seat } from './origin-limit.js';

/** The most tags that one entry can carry. */
export const MAX_TAGS = 1000;

const NOTHING_SEEN = Buffer.alloc(0);

/** One invocation that memory could not answer, with all that the store needs to know of it. */
export class Call implements Counted {
  readonly policy: Policy;
  /** The key's id. */
  readonly id: string;
  /** The key's guard. A call with no key has none. */
  readonly guard: string | undefined;
  readonly entry: string;
  /** A write to the key deletes the entry itself, so the key's token is not in its stamp. */
  readonly direct: boolean;
  readonly hash: number;
  /** The guards whose tokens make the entry's stamp, the key's last. */
  stamped: readonly string[];
  /** The guards of the entry's tags, sorted and separated by spaces. */
  tags = '';
  /** The seat of the load that made this call, if one did. */
  parent: Seat | undefined;
  private ownSeat: Seat | undefined;

  constructor(
    readonly cache: Cache,
    readonly definition: Definition,
    readonly invocation: Invocation,
    readonly address: Address,
  ) {
    const { key, slot, placement } = address;
    this.policy = definition.policy;
    this.id = keyId(key, definition.types);
    this.direct = placement === 'direct';
    const guard = keyGuard(cache.id, this.id);
    this.guard = key === undefined ? undefined : guard;
    if (this.direct) this.entry = directEntry(guard, typeof key === 'number' ? 'number' : 'string');
    else if (placement === 'near') this.entry = nearEntry(guard, slot as string);
    else this.entry = farEntry(cache.id, this.id, slot as string);
    this.hash = FrequencySketch.hash(this.direct ? this.id : (slot as string)) ^ cache.hash;
    this.stamped = this.stampedWith([]);
    if (definition.tags) this.carry(tagGuards(definition.tags(invocation)));
  }

  /** Every guard whose invalidation drops the entry. */
  get guards(): readonly string[] {
    return this.direct && this.guard ? [...this.stamped, this.guard] : this.stamped;
  }

  /** Whether the entry is to stay in memory, and be served, past its expiry. */
  get pinned(): boolean {
    return this.invocation.isPinned?.() ?? false;
  }

  /** Its place within the cache's origin limit. */
  get seat(): Seat {
    return (this.ownSeat ??=
      this.invocation.batch?.seat ?? new Seat(this.cache.limit, this.parent));
  }

  /**
   * Whether the arguments and the scope still lead to this entry. The method runs a little later
   * than it was called, and a caller may have reused its argument object by then.
   */
  isUnchanged(): boolean {
    if (this.direct && !this.definition.key && !this.definition.vary) return true;
    try {
      return addressOf(this.cache, this.definition, this.invocation)?.slot === this.address.slot;
    } catch {
      return false;
    }
  }

  /**
   * The same call for the background, where its batch and its response are long gone. Its caller
   * has moved on, and may change an argument or the scope while the method runs.
   */
  again(): Call {
    const isPrivate = (): boolean => !this.isUnchanged();
    const invocation = { ...this.invocation, batch: undefined, isPrivate };
    return new Call(this.cache, this.definition, invocation, this.address);
  }

  /** How long the store keeps a record that is fresh for `ttlMs`. */
  recordLife(ttlMs: number): number {
    const { staleWhileRevalidateMs, staleIfErrorMs, keepMs } = this.policy;
    return Math.max(ttlMs + Math.max(staleWhileRevalidateMs, staleIfErrorMs), keepMs);
  }

  /** How long tokens must last if they are to outlive a load that starts now, and its record. */
  get tokenLife(): number {
    const { ttlMs, absentTtlMs } = this.policy;
    return this.recordLife(Math.max(ttlMs, absentTtlMs)) + this.cache.limit.settings.timeoutMs;
  }

  /** Whether an entry with those tags has all that this call asks for. */
  isCoveredBy(tags: string): boolean {
    return includesTags(tags, this.tags);
  }

  /** Replaces the call's tags with sorted guards. */
  carry(tags: readonly string[]): void {
    this.tags = tags.join(' ');
    this.stamped = this.stampedWith(tags);
  }

  /** The request for a lease, by a caller who has seen the record `unusable`, or none. */
  claim(stamp: string, unusable: Buffer | undefined, leaseMs: number): ClaimRequest {
    const seen = unusable?.subarray(0, RECORD_ID_BYTES) ?? NOTHING_SEEN;
    return { entry: this.entry, guard: this.direct ? this.guard : undefined, stamp, seen, leaseMs };
  }

  /** Calls the method. */
  run(): unknown {
    const { method, self, args } = this.invocation;
    return Reflect.apply(method, self, args);
  }

  private stampedWith(tags: readonly string[]): readonly string[] {
    const own = this.direct || this.guard === undefined ? tags : [...tags, this.guard];
    return own.length === 0 ? this.cache.guards : [...this.cache.guards, ...own];
  }
}

/** The guards of some tags, sorted and without repeats. */
export function tagGuards(tags: unknown, limit: number = MAX_TAGS): string[] {
  const list: unknown[] = Array.isArray(tags) ? tags : [tags];
  if (list.length > limit) {
    throw new RangeError(`${list.length} tags are more than the limit of ${limit}`);
  }
  const guards = list.map((tag) => {
    const isText = typeof tag === 'string' && tag !== '';
    if (isText || typeof tag === 'number' || typeof tag === 'bigint') return tagGuard(tag);
    throw new TypeError(`A tag must be a non-empty string or a number; got ${describe(tag)}`);
  });
  return guards.length > 1 ? [...new Set(guards)].sort() : guards;
}

/** Whether one list of tags, as entries carry them, has all of another. */
export function includesTags(carried: string, wanted: string): boolean {
  if (wanted === carried || wanted === '') return true;
  const tags = new Set(carried.split(' '));
  return wanted.split(' ').every((tag) => tags.has(tag));
}

function describe(value: unknown): string {
  return value === '' ? 'an empty string' : value === null ? 'null' : typeof value;
}
