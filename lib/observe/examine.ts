import { decodeRecord, type EntryRecord } from '../codec/record.js';
import { encodeVersion } from '../codec/version.js';
import type { Lifespan } from '../engine/fill-log.js';
import { cacheGuard, ROOT_GUARD } from '../store/address.js';
import { type GuardState, TOKEN_LENGTH, WRITE_MEMORY_MS } from '../store/guards.js';
import type { Store } from '../store/store.js';
import type { Finding, InvalidationCause } from './explanation.js';
import { keyText } from './key-text.js';

/** Redis rounds a write's time down, and an instance only estimates Redis's clock. */
const SKEW_MS = 5;

/** An entry to examine. */
export interface Subject {
  /** Its cache's id. */
  cache: string;
  entry: string;
  /** Its key's guard, if it has a key. */
  guard: string | undefined;
  /** The guards of the tags that it is expected to carry, separated by spaces. */
  tags?: string;
}

interface Guard extends GuardState {
  cause: InvalidationCause;
}

/** What the store knows of an entry, whose last record may be remembered. It changes nothing. */
export async function examine(
  store: Store,
  subject: Subject,
  lastSeen?: Lifespan,
): Promise<Finding> {
  const [bytes, leased] = await Promise.all([
    store.entries.read(subject.entry),
    store.entries.isLeased(subject.entry),
  ]);
  const record = bytes && decodeRecord(bytes);
  const tags = (record?.tags ?? subject.tags ?? '').split(' ').filter(Boolean);
  const guards = await inspectGuards(store, subject, tags);
  const key = guards.find(({ cause }) => cause.by === 'key');
  const now = store.now();
  const details = {
    ...(record && { ...timesOf(record, now), bytes: record.payload.length, tags: tags.map(tagOf) }),
    ...(key?.version !== undefined && { version: versionText(key.version) }),
  };

  const fence = guards.find(({ fenced }) => fenced);
  if (fence) return { state: 'fenced', cause: fence.cause, ...details };
  const breaker = record && whatBroke(record, guards);
  if (record && !breaker && record.freshUntil > now) {
    return { state: record.kind === 'value' ? 'fresh' : 'absent', tier: 'store', ...details };
  }
  if (leased) return { state: 'loading', ...details };
  if (breaker) return { state: 'invalidated', cause: breaker.cause, ...details };
  if (record) return { state: 'expired', ...details };
  if (bytes?.length === 0) return { state: 'invalidated', cause: { by: 'failover' }, ...details };
  if (bytes) return { state: 'unreadable', ...details };
  return { ...whyGone(lastSeen, key, now), ...details };
}

/** How old a record is, and how long it has left. */
export function timesOf({ storedAt, freshUntil }: Lifespan, now: number): Omit<Finding, 'state'> {
  return {
    ageMs: Math.max(Math.round(now - storedAt), 0),
    expiresInMs: Math.round(freshUntil - now),
  };
}

/** The entry's guards, in the order of their tokens in a stamp. */
function inspectGuards(store: Store, subject: Subject, tags: string[]): Promise<Guard[]> {
  const inspect = async (guard: string, cause: InvalidationCause): Promise<Guard> => {
    const state = await store.guards.inspect(guard);
    if (state.writtenAt !== undefined) {
      cause.agoMs = Math.max(Math.round(store.now() - state.writtenAt), 0);
    }
    return { ...state, cause };
  };
  return Promise.all([
    inspect(ROOT_GUARD, { by: 'all' }),
    inspect(cacheGuard(subject.cache), { by: 'cache' }),
    ...tags.map((guard) => inspect(guard, { by: 'tag', tag: tagOf(guard) })),
    ...(subject.guard === undefined ? [] : [inspect(subject.guard, { by: 'key' })]),
  ]);
}

/** A guard whose token is not the one in the stamp: if possible, one whose write is remembered. */
function whatBroke({ stamp }: EntryRecord, guards: readonly Guard[]): Guard | undefined {
  const changed = guards
    .slice(0, stamp.length / TOKEN_LENGTH)
    .filter(({ token }, i) => token === undefined || !stamp.startsWith(token, i * TOKEN_LENGTH));
  return changed.find(({ writtenAt }) => writtenAt !== undefined) ?? changed[0];
}

/** Only a write to the key itself deletes a record; the others leave it to expire. */
function whyGone(lastSeen: Lifespan | undefined, key: Guard | undefined, now: number): Finding {
  const overdue = lastSeen !== undefined && lastSeen.freshUntil <= now;
  const loadedAt = (lastSeen?.storedAt ?? -Infinity) - (overdue ? 0 : SKEW_MS);
  if (key?.writtenAt !== undefined && key.writtenAt > loadedAt) {
    return { state: 'invalidated', cause: key.cause };
  }
  if (overdue) return { state: 'expired', ...timesOf(lastSeen, now) };
  const noWriteForgotten = lastSeen !== undefined && now - lastSeen.storedAt < WRITE_MEMORY_MS;
  return noWriteForgotten ? { state: 'evicted', ...timesOf(lastSeen, now) } : { state: 'missing' };
}

function tagOf(guard: string): string {
  return keyText(guard.slice('{#'.length, -'}'.length));
}

function versionText(encoded: string): string {
  const zero = BigInt(encodeVersion(0));
  const [scaled, unit] = [BigInt(encoded) - zero, BigInt(encodeVersion(1)) - zero];
  return String(scaled % unit === 0n ? scaled / unit : Number(scaled) / Number(unit));
}
