import { sleep } from '../clock.js';
import { bestEffort } from '../engine/best-effort.js';
import type { Engine } from '../engine/engine.js';
import type { Call } from '../engine/read/call.js';
import type { Reader } from '../engine/read/reader.js';
import type { Watch } from '../engine/watches.js';
import { CacheUnavailableError } from '../errors.js';
import { WriteLog } from './write-log.js';

const KEYS_PER_CHUNK = 256;
const CHUNKS_IN_FLIGHT = 3;
const TRUST = { pollMs: 20, patienceMs: 5000 };

/** How far a warm-up has come. */
export interface WarmProgress {
  stored: number;
  /** Keys that were written meanwhile, were cached or loading already, or cannot be cached. */
  skipped: number;
}

/** Pairs of key and value. */
export type WarmEntries<Key = unknown, Value = unknown> =
  Iterable<readonly [Key, Value]> | AsyncIterable<readonly [Key, Value]>;

/**
 * Fills entries from a source that may have read them at any time since this call. Each takes a
 * lease like any load, and is stored only if no write to it has been heard of since the start.
 */
export async function warm(
  engine: Engine,
  reader: Reader,
  source: () => WarmEntries | Promise<WarmEntries>,
  onProgress?: (progress: WarmProgress) => void,
): Promise<WarmProgress> {
  const progress = { stored: 0, skipped: 0 };
  if (reader.isBypassed()) return progress;
  await untilTrusted(engine);
  const log = new WriteLog(engine.watches, reader.cache);
  const inFlight: Promise<void>[] = [];
  const send = (chunk: [Call, unknown][]): void => {
    const sending = warmChunk(engine, log, chunk).then((stored) => {
      progress.stored += stored;
      progress.skipped += chunk.length - stored;
      onProgress?.({ ...progress });
    });
    inFlight.push(sending);
    // Its failure is thrown when its turn to be awaited comes.
    void bestEffort(sending);
  };
  try {
    let chunk: [Call, unknown][] = [];
    for await (const pair of await source()) {
      if (chunk.push([callOf(reader, pair), pair[1]]) < KEYS_PER_CHUNK) continue;
      send(chunk);
      chunk = [];
      if (inFlight.length >= CHUNKS_IN_FLIGHT) await inFlight.shift();
    }
    if (chunk.length > 0) send(chunk);
    await Promise.all(inFlight);
    return progress;
  } finally {
    await Promise.allSettled(inFlight);
    log.close();
  }
}

function callOf(reader: Reader, pair: unknown): Call {
  const { name } = reader.cache;
  if (!Array.isArray(pair) || pair.length !== 2 || pair[0] === undefined) {
    throw new TypeError(`Each entry to warm "${name}" with must be a [key, value] pair`);
  }
  const call = reader.callOf(reader.plain(pair[0]));
  if (!call) throw new Error(`"${name}" is scoped, so it can be warmed only within a scope`);
  return call;
}

async function warmChunk(engine: Engine, log: WriteLog, chunk: [Call, unknown][]): Promise<number> {
  const { loader, results, watches } = engine;
  const watch = watches.watch(chunk.flatMap(([call]) => call.stamped));
  try {
    const leases = await Promise.all(chunk.map(([call]) => claim(engine, call, watch)));
    // A write that ended before a lease was granted has been heard of, once this holds.
    await untilTrusted(engine);
    log.assertComplete();
    const records = await Promise.all(
      chunk.map(async ([call, value], i) => {
        const lease = leases[i];
        if (!lease) return undefined;
        const result = { failed: false, value } as const;
        const written = log.touches(call) || engine.compensation.covers(call);
        const encoded = written ? undefined : results.encode(call, result);
        return loader.fill({ ...lease, watch }, call, { result, encoded, exclusive: false });
      }),
    );
    return records.filter(Boolean).length;
  } finally {
    watch.release();
  }
}

async function claim(
  { stamps, store, settings, records }: Engine,
  call: Call,
  watch: Watch,
): Promise<{ id: string; stamp: string } | undefined> {
  const stamp = await stamps.current(call.stamped, call.tokenLife, watch);
  if (stamp === undefined) return undefined;
  let answer = await store.entries.claim(call.claim(stamp, undefined, settings.fillLeaseMs));
  if (answer.status === 'filled' && !records.isFresh(answer.record, stamp)) {
    answer = await store.entries.claim(call.claim(stamp, answer.record, settings.fillLeaseMs));
  }
  return answer.status === 'granted' ? { id: answer.lease, stamp } : undefined;
}

async function untilTrusted({ membership, clock }: Engine): Promise<void> {
  const giveUpAt = clock.now() + TRUST.patienceMs;
  while (!membership.trusted) {
    if (clock.now() > giveUpAt)
      throw new CacheUnavailableError(new Error('Writes cannot be heard'));
    await sleep(clock, TRUST.pollMs);
  }
}
