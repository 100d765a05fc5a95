import type { Cache } from '../engine/cache.js';
import type { Engine } from '../engine/engine.js';
import type { Lifespan } from '../engine/fill-log.js';
import type { LocalEntry } from '../engine/local/local-entry.js';
import { farEntry, keyGuard, nearEntry } from '../store/address.js';
import { examine, type Subject, timesOf } from './examine.js';
import type { Finding } from './explanation.js';
import { NO_KEY } from './key-text.js';

/** The most variants of one key that are explained. */
export const MAX_VARIANTS = 10;

/** What the store and this instance know of an entry. `local` is its copy in memory, valid or not. */
export async function locate(
  engine: Engine,
  subject: Subject,
  local?: LocalEntry,
): Promise<Finding> {
  const { store, clock, membership } = engine;
  const stored = await examine(store, subject, lastRecord(engine, subject, local));
  if (!local || stored.state === 'fenced') return stored;
  if (!local.watch.intact) {
    if (stored.state !== 'missing') return stored;
    return { ...stored, state: 'invalidated', cause: { by: 'unknown' } };
  }
  if (!membership.trusted || clock.now() >= local.expiresAt) return stored;
  const { kind, bytes } = local.snapshot;
  const { ageMs, expiresInMs } = timesOf(lifespanOf(engine, local), store.now());
  return {
    ...{ state: kind === 'value' ? 'fresh' : 'absent', tier: 'memory', ageMs, bytes },
    ...{ tags: stored.tags, version: stored.version },
    expiresInMs: local.expiresAt === Infinity ? undefined : expiresInMs,
  };
}

/** Locates the variants of a key that are in this instance's memory, but for `except`. */
export function locateVariants(
  engine: Engine,
  cache: Cache,
  id: string,
  except?: LocalEntry,
): Promise<Finding[]> {
  const locals = [...cache.variants.values()].filter((each) => each.id === id && each !== except);
  return Promise.all(
    locals.slice(-MAX_VARIANTS).map(async (local) => {
      // An entry in memory does not remember which of the two it came from.
      const near = nearEntry(keyGuard(cache.id, id), String(local.slot));
      const isNear = engine.monitor.fills.latest(near) ?? (await engine.store.entries.read(near));
      const entry = isNear ? near : farEntry(cache.id, id, String(local.slot));
      return locate(engine, subjectOf(cache.id, id, entry), local);
    }),
  );
}

/** An entry of the key with that id, in the cache with that id. */
export function subjectOf(cache: string, id: string, entry: string): Subject {
  return { cache, entry, guard: id === NO_KEY ? undefined : keyGuard(cache, id) };
}

/** Whether the cache's Bloom filter is sure that the key does not exist. */
export async function isFilteredOut(engine: Engine, cache: Cache, id: string): Promise<boolean> {
  if (!cache.filter || id === NO_KEY) return false;
  const watch = engine.watches.watch([...cache.guards, keyGuard(cache.id, id)]);
  try {
    return await cache.filter.excludes(id, watch);
  } finally {
    watch.release();
  }
}

/** The newest record of the entry that this instance has stored or held. */
function lastRecord(engine: Engine, { entry }: Subject, local?: LocalEntry): Lifespan | undefined {
  const filled = engine.monitor.fills.latest(entry);
  const isNewer = local && local.storedAt > (filled?.storedAt ?? -Infinity);
  return isNewer && local.expiresAt !== Infinity ? lifespanOf(engine, local) : filled;
}

function lifespanOf({ store, clock }: Engine, { storedAt, expiresAt }: LocalEntry): Lifespan {
  return { storedAt, freshUntil: store.now() + (expiresAt - clock.now()) };
}
