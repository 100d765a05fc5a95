import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { type Clock, every } from '../clock.js';
import { bestEffort } from '../engine/best-effort.js';
import type { Cache } from '../engine/cache.js';
import type { Engine } from '../engine/engine.js';
import { FILTER_SHARDS, type FilterShape, fingerprint, setBits } from '../store/filter-bits.js';

/** Every shard's number. */
export const SHARDS = Array.from({ length: FILTER_SHARDS }, (_, shard) => shard);

const HOLD_MS = 30_000;
/** A source that hangs would otherwise keep every instance from ever building the filter. */
const STALL_MINUTES = 10;
const STALL_MS = STALL_MINUTES * 60_000;
/** A source that never waits would otherwise hold the event loop for the whole build. */
const KEYS_BETWEEN_PAUSES = 2000;

/** What one build needs. */
export interface Build {
  cache: Cache;
  shape: FilterShape;
  /** The cache's stamp, read before the scan. Invalidating the whole cache voids the filter. */
  stamp: string;
  lifeMs: number;
  source(): unknown;
  idOf(key: unknown): string;
  signal: AbortSignal;
}

/**
 * Scans the source into bitmaps here, and installs them. Keys that are written meanwhile go to the
 * store's journal, and each shard takes them over as it is installed. Gives the number of keys scanned.
 */
export async function buildFilter({ store, clock }: Engine, build: Build): Promise<number> {
  const { cache, shape, stamp, lifeMs } = build;
  const { filters } = store;
  const id = randomUUID();
  await Promise.all(SHARDS.map((shard) => filters.openBuild(cache.id, shard, id, HOLD_MS)));
  const renewal = every(clock, HOLD_MS / 3, () => {
    for (const shard of SHARDS) void bestEffort(filters.renewBuild(cache.id, shard, id, HOLD_MS));
  });
  try {
    const { bitmaps, count } = await scan(clock, build);
    for (const [shard, bitmap] of bitmaps.entries()) {
      if (!(await filters.install(cache.id, shard, { build: id, stamp, shape, bitmap, lifeMs }))) {
        throw new Error('Redis lost the journal of keys that were written during the build');
      }
    }
    return count;
  } finally {
    renewal.cancel();
  }
}

/** Each shard's bitmap of the source's keys, and how many keys there were. */
interface Scan {
  bitmaps: Buffer[];
  count: number;
}

function scan(clock: Clock, build: Build): Promise<Scan> {
  const { shape, signal } = build;
  const bitmaps = SHARDS.map(() => Buffer.alloc(Math.ceil(shape.bits / 8)));
  let count = 0;
  let lastKeyAt = clock.now();
  let stalled = false;
  const read = async (): Promise<Scan> => {
    for await (const key of keysOf(await build.source())) {
      if (stalled) break;
      lastKeyAt = clock.now();
      signal.throwIfAborted();
      if (key === undefined) throw new TypeError('`bloom.source` gave undefined as a key');
      const { shard, hashes } = fingerprint(build.idOf(key));
      const bitmap = bitmaps[shard];
      if (bitmap) setBits(bitmap, shape, hashes);
      if (++count % KEYS_BETWEEN_PAUSES === 0) await setImmediate();
    }
    return { bitmaps, count };
  };
  return new Promise((resolve, reject) => {
    const check = (): void => {
      const leftMs = lastKeyAt + STALL_MS - clock.now();
      stalled = leftMs <= 0;
      if (stalled) reject(new Error(`\`bloom.source\` gave no key for ${STALL_MINUTES} minutes`));
      else watchdog = clock.background(leftMs, check);
    };
    let watchdog = clock.background(STALL_MS, check);
    void read()
      .then(resolve, reject)
      .finally(() => watchdog.cancel());
  });
}

/** A string is iterable too, and a filter of its letters would turn every real key away. */
function keysOf(source: unknown): Iterable<unknown> | AsyncIterable<unknown> {
  const isObject = typeof source === 'object' && source !== null;
  if (isObject && (Symbol.iterator in source || Symbol.asyncIterator in source)) {
    return source as Iterable<unknown>;
  }
  throw new TypeError('`bloom.source` must give an array or another iterable of keys');
}
