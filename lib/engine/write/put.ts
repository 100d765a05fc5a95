import { type Offer, TOKEN_LENGTH } from '../../store/guards.js';
import type { Engine } from '../engine.js';
import type { Call } from '../read/call.js';
import type { Put } from './write-path.js';

/** Stands in a stamp for the key's token, which only the store can mint, as the fence falls. */
const TOKEN_TO_COME = '?'.repeat(TOKEN_LENGTH);

/** The version of a put: known from the start, or told by the result. */
export type PutVersion = string | ((value: unknown) => string);

/** The part of a write that stores its result as the entry of `call`, a key's plain call. */
export function putOf(engine: Engine, call: Call, guard: string, version: PutVersion): Put {
  return {
    guard,
    version: typeof version === 'string' ? version : undefined,
    prepare: async () => {
      const stamp = await stampOf(engine, call);
      return (value) => offerOf(engine, call, stamp, version, value);
    },
  };
}

/** Like a load's, the tokens are read before the value is made. */
async function stampOf({ stamps, watches }: Engine, call: Call): Promise<string | undefined> {
  if (call.address.placement === 'far') return undefined;
  const guards = call.direct ? call.stamped : call.stamped.slice(0, -1);
  const watch = watches.watch(guards);
  try {
    const stamp = await stamps.current(guards, call.tokenLife, watch);
    return stamp && (call.direct ? stamp : stamp + TOKEN_TO_COME);
  } catch {
    // The store has reported its outage. The write goes on, and only invalidates.
    return undefined;
  } finally {
    watch.release();
  }
}

function offerOf(
  { results, monitor }: Engine,
  call: Call,
  stamp: string | undefined,
  putVersion: PutVersion,
  value: unknown,
): Offer | undefined {
  let version = putVersion;
  try {
    if (typeof version !== 'string') {
      if (value === null || value === undefined) return undefined;
      version = version(value);
    }
  } catch (error) {
    const cache = call.cache.name;
    const message = `A put to "${cache}" only invalidated, because its version is unusable`;
    monitor.emit({ type: 'problem', source: 'callback', cache, message, error });
    return undefined;
  }

  const result = { failed: false, value } as const;
  const encoded = results.encode(call, result);
  const terms = encoded && results.terms(call, result);
  const made = terms && stamp ? results.record(call, encoded, terms, stamp) : undefined;
  const versionLifeMs = call.recordLife(Math.max(terms?.ttlMs ?? 0, call.policy.ttlMs));
  const tokenAt =
    made && !call.direct
      ? made.bytes.length - made.record.payload.length - TOKEN_LENGTH
      : undefined;
  return {
    version,
    versionLifeMs,
    entry: call.entry,
    record: made?.bytes,
    tokenAt,
    lifeMs: made?.lifeMs ?? 0,
  };
}
