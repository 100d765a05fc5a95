import type { Engine } from '../engine/engine.js';
import type { Lifespan } from '../engine/fill-log.js';
import type { LocalEntry } from '../engine/local/local-entry.js';
import type { Call } from '../engine/read/call.js';
import type { Reader } from '../engine/read/reader.js';
import { CacheUnavailableError } from '../errors.js';
import { examine, timesOf } from './examine.js';
import { type Explanation, explanationOf, type Finding } from './explanation.js';

/** Where the plain entry of a key is, by what the store and this instance know of it. */
export async function explain(engine: Engine, reader: Reader, key: unknown): Promise<Explanation> {
  const call = reader.callOf(reader.plain(key));
  if (!call) return explanationOf({ state: 'bypassed' });
  try {
    return explanationOf(await find(engine, call));
  } catch (error) {
    if (error instanceof CacheUnavailableError) return explanationOf({ state: 'unavailable' });
    throw error;
  }
}

async function find(engine: Engine, call: Call): Promise<Finding> {
  const { store, clock, membership, compensation } = engine;
  const { cache, entry, guard, tags, address } = call;
  const lastSeen = lastRecord(engine, call);
  const stored = await examine(store, { cache: cache.id, entry, guard, tags, lastSeen });
  if (stored.state === 'fenced') return stored;
  if (compensation.covers(call)) return { state: 'fenced', cause: { by: 'unknown' } };

  const local = address.table.get(address.slot);
  if (local?.watch.intact && membership.trusted && clock.now() < local.expiresAt) {
    const { kind, bytes } = local.snapshot;
    const { ageMs, expiresInMs } = timesOf(lifespanOf(engine, local), store.now());
    return {
      ...{ state: kind === 'value' ? 'fresh' : 'absent', tier: 'memory', ageMs, bytes },
      ...{ tags: stored.tags, version: stored.version },
      expiresInMs: local.expiresAt === Infinity ? undefined : expiresInMs,
    };
  }
  if (stored.state !== 'missing' && stored.state !== 'evicted') return stored;
  if (local && !local.watch.intact && stored.state === 'missing') {
    return { ...stored, state: 'invalidated', cause: { by: 'unknown' } };
  }
  if (await isRejected(engine, call)) return { state: 'rejected' };
  const variants = [...cache.variants.values(), ...cache.direct.values()];
  return {
    ...stored,
    redis: await store.telemetry?.turnover(entry),
    otherVariants: variants.filter(
      (each) => each !== local && each.id === call.id && each.watch.intact,
    ).length,
  };
}

/** The newest record of the entry that this instance has stored or held. */
function lastRecord(engine: Engine, { entry, address }: Call): Lifespan | undefined {
  const filled = engine.monitor.fills.latest(entry);
  const local = address.table.get(address.slot);
  const isNewer = local && local.storedAt > (filled?.storedAt ?? -Infinity);
  return isNewer && local.expiresAt !== Infinity ? lifespanOf(engine, local) : filled;
}

function lifespanOf({ store, clock }: Engine, { storedAt, expiresAt }: LocalEntry): Lifespan {
  return { storedAt, freshUntil: store.now() + (expiresAt - clock.now()) };
}

async function isRejected({ watches }: Engine, call: Call): Promise<boolean> {
  const { definition, invocation, address, cache } = call;
  if (definition.acceptKey && !definition.acceptKey(address.key, invocation)) return true;
  if (!cache.filter || call.guard === undefined) return false;
  const watch = watches.watch(call.guards);
  try {
    return await cache.filter.excludes(call.id, watch);
  } finally {
    watch.release();
  }
}
