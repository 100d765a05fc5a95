import { keyId } from '../../codec/key.js';
import type { TypeRegistry } from '../../codec/value.js';
import { cacheGuard, cacheId, keyGuard } from '../../store/address.js';

/** The most keys and tags that one write can name. */
export const MAX_TARGETS = 10_000;

/** Stands for a cache in the journal of writes to tags, whole caches and everything. */
export const SHARED_GUARDS = '@guards';

/** Something that a write invalidates. */
export interface Target {
  guard: string;
  /** Set if the guard is a key's. */
  key?: { name: string; cache: string; id: string; value: unknown };
  /** Lets a lower version of the key be cached afterwards. */
  forgetVersion?: boolean;
}

/** The target for every variant of one key. */
export function keyTarget(name: string, value: unknown, types: TypeRegistry): Target {
  if (value === undefined) throw new TypeError(`The key to invalidate in "${name}" is undefined`);
  const cache = cacheId(name);
  const id = keyId(value, types);
  return { guard: keyGuard(cache, id), key: { name, cache, id, value } };
}

/** The target for a whole cache. */
export function cacheTarget(name: string): Target {
  return { guard: cacheGuard(cacheId(name)) };
}

/** Drops repeats, and refuses more than `MAX_TARGETS`. */
export function distinct(targets: readonly Target[]): readonly Target[] {
  if (targets.length < 2) return targets;
  const byGuard = new Map<string, Target>();
  for (const target of targets) {
    if (!byGuard.get(target.guard)?.forgetVersion) byGuard.set(target.guard, target);
  }
  if (byGuard.size > MAX_TARGETS) {
    throw new RangeError(
      `A write names ${byGuard.size} keys and tags, and the limit is ${MAX_TARGETS}. ` +
        `Split it, or invalidate a tag or the whole cache with \`all: true\``,
    );
  }
  return [...byGuard.values()];
}
