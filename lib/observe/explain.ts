import type { Engine } from '../engine/engine.js';
import type { Call } from '../engine/read/call.js';
import type { Reader } from '../engine/read/reader.js';
import { CacheUnavailableError } from '../errors.js';
import { type Explanation, explanationOf, type Finding } from './explanation.js';
import { isFilteredOut, locate, locateVariants } from './locate.js';

/** Where the plain entry of a key is, by what the store and this instance know of it. */
export async function explain(engine: Engine, reader: Reader, key: unknown): Promise<Explanation> {
  const call = reader.callOf(reader.plain(key));
  if (!call) return explanationOf({ state: 'bypassed' });
  try {
    const { cache, id, address } = call;
    const [finding, variants] = await Promise.all([
      find(engine, call),
      locateVariants(engine, cache, id, address.table.get(address.slot)),
    ]);
    if (variants.length > 0) finding.variants = variants.map(explanationOf);
    return explanationOf(finding);
  } catch (error) {
    if (error instanceof CacheUnavailableError) return explanationOf({ state: 'unavailable' });
    throw error;
  }
}

async function find(engine: Engine, call: Call): Promise<Finding> {
  const { cache, id, entry, guard, tags, address, definition, invocation } = call;
  const local = address.table.get(address.slot);
  const finding = await locate(engine, { cache: cache.id, entry, guard, tags }, local);
  if (finding.state === 'fenced') return finding;
  if (engine.compensation.covers(call)) return { state: 'fenced', cause: { by: 'unknown' } };
  if (finding.state !== 'missing' && finding.state !== 'evicted') return finding;
  const refused = definition.acceptKey && !definition.acceptKey(address.key, invocation);
  if (refused || (await isFilteredOut(engine, cache, id))) return { state: 'rejected' };
  return { ...finding, redis: await engine.store.telemetry.turnover(entry) };
}
