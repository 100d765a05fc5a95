import { setImmediate } from 'node:timers/promises';
import { bestEffort } from '../engine/best-effort.js';
import type { Engine } from '../engine/engine.js';
import type { Reader } from '../engine/read/reader.js';
import { Chunk } from './chunk.js';
import { WriteLog } from './write-log.js';

const CHUNKS_IN_FLIGHT = 4;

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
 * lease like any load, and is stored only if no write to it has been under way since the start.
 */
export async function warm(
  engine: Engine,
  reader: Reader,
  source: () => WarmEntries | Promise<WarmEntries>,
  onProgress?: (progress: WarmProgress) => void,
): Promise<WarmProgress> {
  const progress = { stored: 0, skipped: 0 };
  if (reader.isBypassed()) return progress;
  const log = new WriteLog(engine, reader.cache);
  const inFlight: Promise<void>[] = [];
  try {
    await log.open();
    const hasFilter = await isFiltered(engine, reader);
    for await (const chunk of chunksOf(await source(), () => new Chunk(engine, reader))) {
      const sending = chunk.store(log, hasFilter).then((stored) => {
        progress.stored += stored;
        progress.skipped += chunk.size - stored;
        onProgress?.({ ...progress });
      });
      // Its failure is thrown when its turn to be awaited comes.
      void bestEffort(sending);
      if (inFlight.push(sending) < CHUNKS_IN_FLIGHT) continue;
      // The embedded store answers without I/O, and would hold the event loop to the end.
      await Promise.all([inFlight.shift(), setImmediate()]);
    }
    await Promise.all(inFlight);
    return progress;
  } finally {
    await Promise.allSettled(inFlight);
    log.close();
  }
}

/** An import script may warm a cache whose reader, and so whose filter, is in another app. */
async function isFiltered({ store }: Engine, { cache }: Reader): Promise<boolean> {
  return cache.filter !== undefined || (await store.filters.inspect(cache.id, 0)) !== undefined;
}

/** `for await` would make several promises for each pair of a source that needs none. */
async function* chunksOf(entries: WarmEntries, newChunk: () => Chunk): AsyncIterable<Chunk> {
  let chunk = newChunk();
  const cut = (): Chunk => {
    const full = chunk;
    chunk = newChunk();
    return full;
  };
  const source = Object(entries) as WarmEntries;
  if (Symbol.asyncIterator in source) {
    for await (const pair of source) if (chunk.add(pair).isFull) yield cut();
  } else {
    for (const pair of entries as Iterable<unknown>) if (chunk.add(pair).isFull) yield cut();
  }
  if (chunk.size > 0) yield chunk;
}
