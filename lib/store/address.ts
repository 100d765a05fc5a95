import { digest, keyId } from '../codec/key.js';

/*
 * A guard is anything that can be invalidated: a key, a tag, a cache, or everything. An entry is
 * one stored result. The address of either holds a Redis Cluster hash tag, in braces, so all the
 * records of one address share a slot.
 */

/** The guard that every entry depends on. */
export const ROOT_GUARD = '{@all}';

/** A cache's name as it stands in addresses: without colons, braces, `#` or `@`. */
export function cacheId(name: string): string {
  return encodeURIComponent(name);
}

/** The guard of all the entries of a cache. */
export function cacheGuard(cache: string): string {
  return `{${cache}}`;
}

/** The guard of the entries that carry a tag. */
export function tagGuard(tag: string | number | bigint): string {
  return `{#${keyId(tag)}}`;
}

/** The guard of every variant of one key. */
export function keyGuard(cache: string, id: string): string {
  return `{${cache}:${id}}`;
}

/**
 * The entry of a call whose one argument is a number or a string. A write to the key deletes both
 * such entries, so they are read without the key's token.
 */
export function directEntry(guard: string, type: 'number' | 'string'): string {
  return guard + (type === 'number' ? ':n' : ':s');
}

/** The entry of a variant that stays in its key's slot, where a put can reach it. */
export function nearEntry(guard: string, variant: string): string {
  return `${guard}:${digest(variant)}`;
}

/** The entry of any other variant. A key can have millions, so each has a slot of its own. */
export function farEntry(cache: string, id: string, variant: string): string {
  return `{${cache}:${id}:${digest(variant)}}`;
}

/** Whether a guard is that of a key, and not of one in `cache`. */
export function isKeyOfAnotherCache(guard: string, cache: string): boolean {
  return guard.includes(':') && !guard.startsWith(`{${cache}:`);
}
