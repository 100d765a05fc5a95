import { randomUUID } from 'node:crypto';
import { every, sleep } from '../clock.js';
import { bestEffort } from '../engine/best-effort.js';
import type { Cache } from '../engine/cache.js';
import type { Engine } from '../engine/engine.js';
import { FILTER_SHARDS, type FilterShape, fingerprint, setBits } from '../store/filter-bits.js';

/** Every shard's number. */
export const SHARDS = Array.from({ length: FILTER_SHARDS }, (_, shard) => shard);

const HOLD_MS = 30_000;
/** A source that never waits would otherwise hold the event loop for the whole build. */
const KEYS_BETWEEN_PAUSES = 5000;

/** What one build needs. */
export interface Build {
  cache: Cache;
  shape: FilterShape;
  /** The cache's stamp, read before the scan. Invalidating the whole cache voids the filter. */
  stamp: string;
  lifeMs: number;
  source(): Promise<Iterable<unknown> | AsyncIterable<unknown>>;
  idOf(key: unknown): string;
  signal: AbortSignal;
}

/**
 * Scans the source into bitmaps here, and installs them. Keys that are written meanwhile go to the
 * store's journal, and each shard takes them over as it is installed.
 */
export async function buildFilter({ store, clock }: Engine, build: Build): Promise<void> {
  const { cache, shape, stamp, lifeMs, signal } = build;
  const { filters } = store;
  const id = randomUUID();
  await Promise.all(SHARDS.map((shard) => filters.openBuild(cache.id, shard, id, HOLD_MS)));
  const renewal = every(clock, HOLD_MS / 3, () => {
    for (const shard of SHARDS) void bestEffort(filters.renewBuild(cache.id, shard, id, HOLD_MS));
  });
  try {
    const bitmaps = SHARDS.map(() => Buffer.alloc(Math.ceil(shape.bits / 8)));
    let count = 0;
    for await (const key of await build.source()) {
      const { shard, hashes } = fingerprint(build.idOf(key));
      const bitmap = bitmaps[shard];
      if (bitmap) setBits(bitmap, shape, hashes);
      if (++count % KEYS_BETWEEN_PAUSES === 0) await sleep(clock, 1);
      signal.throwIfAborted();
    }
    for (const [shard, bitmap] of bitmaps.entries()) {
      if (!(await filters.install(cache.id, shard, { build: id, stamp, shape, bitmap, lifeMs }))) {
        throw new Error('Redis lost the journal of keys that were written during the build');
      }
    }
  } finally {
    renewal.cancel();
  }
}
