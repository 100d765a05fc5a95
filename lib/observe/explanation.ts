import ms from 'ms';
import type { Turnover } from '../store/telemetry.js';

/** What has become of an entry. */
export type EntryState =
  /** A value is stored, and a read gets it. */
  | 'fresh'
  /** It is stored that the thing does not exist. */
  | 'absent'
  /** Some instance is loading it. */
  | 'loading'
  /** A write is under way, so reads go to the origin. */
  | 'fenced'
  | 'invalidated'
  | 'expired'
  /** It left the store before its time, and not because of a write. */
  | 'evicted'
  /** Nothing is stored, and nothing tells why. */
  | 'missing'
  /** What is stored is truncated, or in another format. */
  | 'unreadable'
  /** `acceptKey` or the Bloom filter turns the key away. */
  | 'rejected'
  /** The cache is scoped, and the caller has no scope. */
  | 'bypassed'
  /** Redis does not answer. */
  | 'unavailable';

/** The write that dropped an entry, or that keeps it out. */
export interface InvalidationCause {
  /** What the write named. `all` is `clear()`; `failover` is a new primary, or a restart. */
  by: 'key' | 'tag' | 'cache' | 'all' | 'failover' | 'unknown';
  tag?: string;
  /** Known for a minute after the write. */
  agoMs?: number;
}

/** What `CacheService.explain` gives. It never holds the value. */
export interface Explanation {
  state: EntryState;
  /** The answer in a sentence or two. */
  summary: string;
  /** The nearest tier that would answer a read on this instance. */
  tier?: 'memory' | 'store';
  /** How long ago the value was loaded. */
  ageMs?: number;
  /** Its remaining life; negative once it has expired. */
  expiresInMs?: number;
  /** The size of the encoded value. */
  bytes?: number;
  tags?: string[];
  /** The highest version seen of the key. A Date is given in milliseconds. */
  version?: string;
  /** For `invalidated` and `fenced`. */
  cause?: InvalidationCause;
  /** For `missing` and `evicted`: the figures of the entry's Redis server. */
  redis?: Turnover;
  /** Up to 10 other variants of the key, such as locales or callers, that this instance has read. */
  variants?: Explanation[];
}

/** An explanation before it is put into words. */
export type Finding = Omit<Explanation, 'summary'>;

const SUMMARIES: Record<EntryState, (finding: Finding) => string> = {
  fresh: ({ tier, ageMs = 0, expiresInMs }) =>
    `Served from ${tier === 'memory' ? 'memory' : 'the store'}. Loaded ${span(ageMs)} ago; ${life(expiresInMs)}.`,
  absent: ({ expiresInMs }) => `The origin had no such thing. That answer ${life(expiresInMs)}.`,
  loading: () => 'An instance is loading it now, and other readers wait for that load.',
  fenced: ({ cause }) => `A write to ${subject(cause)} is under way, so reads go to the origin.`,
  invalidated: ({ cause }) => invalidation(cause),
  expired: ({ expiresInMs = 0 }) => `Expired ${span(-expiresInMs)} ago.`,
  evicted: ({ redis }) =>
    `Gone before its time, with no write: evicted, deleted or lost in a restart.${evictions(redis)}`,
  missing: ({ redis }) =>
    'Nothing is stored, and no write of the last minute dropped it. ' +
    (redis?.evictedKeys === 0
      ? 'Redis has evicted nothing, so it was never loaded, or has expired, or was invalidated earlier.'
      : `It was never loaded, or was invalidated earlier, or has expired or been evicted, which cannot be told apart.${evictions(redis)}`),
  unreadable: () => 'What is stored is truncated or in another format. The next read replaces it.',
  rejected: () => '`acceptKey` or the Bloom filter turns this key away, so it is never loaded.',
  bypassed: () => 'The cache is scoped and there is no scope here, so a read would bypass it.',
  unavailable: () => 'Redis does not answer, so reads go to the origin.',
};

/** Puts a finding into words. */
export function explanationOf({ state, ...details }: Finding): Explanation {
  const others = [...new Set(details.variants?.map((variant) => variant.state))].join(', ');
  const summary = SUMMARIES[state]({ state, ...details });
  return {
    state,
    summary: summary + (others && ` Other variants of the key: ${others}.`),
    ...details,
  };
}

function span(milliseconds: number): string {
  return ms(Math.max(milliseconds, 0), { long: true });
}

function life(expiresInMs: number | undefined): string {
  return expiresInMs === undefined || expiresInMs < 0
    ? 'kept as a hot key'
    : `expires in ${span(expiresInMs)}`;
}

function subject(cause: InvalidationCause | undefined): string {
  if (cause?.by === 'tag') return `its tag "${cause.tag ?? ''}"`;
  if (cause?.by === 'key') return 'its key';
  if (cause?.by === 'cache') return 'its whole cache';
  return cause?.by === 'all' ? 'all caches' : 'its key, a tag or its cache';
}

function invalidation(cause: InvalidationCause | undefined): string {
  if (cause?.by === 'failover') {
    return 'Stored before Redis failed over or restarted, which may have lost a write, so it is not trusted.';
  }
  return cause?.agoMs === undefined
    ? `Invalidated through ${subject(cause)}, by an earlier write or because Redis evicted its token.`
    : `Invalidated ${span(cause.agoMs)} ago by a write to ${subject(cause)}.`;
}

function evictions(redis: Turnover | undefined): string {
  if (!redis) return '';
  return ` Since its start, Redis has evicted ${redis.evictedKeys} key(s) and expired ${redis.expiredKeys}.`;
}
