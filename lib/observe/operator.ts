import type { Engine } from '../engine/engine.js';
import { tagGuards } from '../engine/read/call.js';
import { cacheTarget, distinct, type Target } from '../engine/write/target.js';
import { cacheGuard, cacheId, directEntry, keyGuard, ROOT_GUARD } from '../store/address.js';
import { type Explanation, explanationOf, type Finding } from './explanation.js';
import { idsMeantBy, NO_KEY } from './key-text.js';
import { isFilteredOut, locate, locateVariants, MAX_VARIANTS, subjectOf } from './locate.js';

/*
 * What the command line and the dashboard share. An operator types a key as text and knows neither
 * its type nor its variants, so these work on key ids and need no reader.
 */

/** An entry that a scan of the store has found. */
export interface StoredEntry {
  id: string;
  entry: string;
}

/** What an operator asks to have dropped. */
export interface Order {
  /** With no `keys`, the whole of that cache. */
  name?: string;
  keys?: readonly string[];
  tags?: readonly string[];
  everything?: boolean;
}

/** Explains each known variant of a typed key, or else why there is none. */
export async function explainTyped(
  engine: Engine,
  name: string,
  key: string | undefined,
  scanned: readonly StoredEntry[] = [],
): Promise<Explanation[]> {
  const [cache, known] = [cacheId(name), engine.caches.get(name)];
  const ids = key === undefined ? [NO_KEY] : idsMeantBy(key);
  const searches: Promise<Finding | Finding[]>[] = [];
  for (const id of ids) {
    for (const type of ['number', 'string'] as const) {
      const locals = [...(known?.direct.values() ?? [])];
      const local = locals.find((each) => each.id === id && typeof each.slot === type);
      const entry = directEntry(keyGuard(cache, id), type);
      searches.push(locate(engine, subjectOf(cache, id, entry), local));
    }
    if (known) searches.push(locateVariants(engine, known, id));
  }
  for (const { id, entry } of scanned) searches.push(locate(engine, subjectOf(cache, id, entry)));

  const findings = (await Promise.all(searches)).flat();
  const traced = findings.filter(({ state, ageMs }) => ageMs !== undefined || state === 'loading');
  if (traced.length > 0) return traced.slice(0, MAX_VARIANTS).map(explanationOf);
  const reason = findings.find(({ state }) => state !== 'missing');
  return [explanationOf(reason ?? (await whyMissing(engine, name, ids)))];
}

/** What a write has to invalidate to carry out an order. */
export function targetsOf({ name, keys = [], tags = [], everything }: Order): readonly Target[] {
  const targets: Target[] = tagGuards(tags).map((guard) => ({ guard }));
  if (everything) targets.push({ guard: ROOT_GUARD });
  if (name !== undefined) {
    const cache = cacheId(name);
    const ids = keys.flatMap(idsMeantBy);
    // An entry with no key answers only to its cache and its tags.
    if (ids.length === 0 || ids.includes(NO_KEY)) targets.push(cacheTarget(name));
    for (const id of ids) {
      targets.push({ guard: keyGuard(cache, id), key: { name, cache, id, value: id } });
    }
  }
  return distinct(targets);
}

/** A warning if the name may be mistyped. Ask before the write, which removes the cache's token. */
export async function doubtAbout(engine: Engine, name: string): Promise<string | undefined> {
  if (engine.caches.has(name)) return undefined;
  // A recent write is no sign of the cache: it may be the last try with the same mistake.
  const { token } = await engine.store.guards.inspect(cacheGuard(cacheId(name)));
  if (token !== undefined) return undefined;
  return `Nothing of "${name}" is cached. Is that its exact name?`;
}

async function whyMissing(engine: Engine, name: string, ids: string[]): Promise<Finding> {
  const known = engine.caches.get(name);
  const filtered = known && (await Promise.all(ids.map((id) => isFilteredOut(engine, known, id))));
  if (filtered?.every(Boolean)) return { state: 'rejected' };
  const redis = await engine.store.telemetry.turnover(keyGuard(cacheId(name), ids[0] ?? NO_KEY));
  return { state: 'missing', redis };
}
