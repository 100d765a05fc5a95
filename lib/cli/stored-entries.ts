import type { StoredEntry } from '../observe/operator.js';
import { Names } from '../store/redis/names.js';
import type { Context } from './command.js';
import { count } from './format.js';
import { type RedisNode, startingWith } from './redis-node.js';

/** An entry in Redis. */
export interface ScannedEntry extends StoredEntry {
  /** Its cache's name. */
  cache: string;
  /** The type of its key if that is all there is to it, or else the hash of its variant. */
  variant: string;
  redisKey: string;
}

const ADDRESS = /^\{((?:[\w.!~*'()-]|%[0-9A-F]{2})+):([^:{}]+)(?::([^:{}]+)\}|\}:(.+))$/;
const DIRECT: Record<string, string> = { n: 'number', s: 'string' };

/** Finds the entries whose address begins with `start`, a page at a time. Redis is never blocked. */
export async function* scanEntries(
  { deployment, terminal }: Context,
  start: string,
): AsyncGenerator<{ node: RedisNode; entries: ScannedEntry[] }> {
  const values = new Names(deployment.prefix ?? '', 0).of.value;
  for (const node of deployment.nodes()) {
    for await (const { keys, passed } of node.scan(startingWith(values + start))) {
      terminal.progress(`scanned about ${count(passed)} keys of ${node.address}`);
      yield { node, entries: keys.flatMap((key) => entryOf(key, key.slice(values.length)) ?? []) };
    }
  }
}

function entryOf(redisKey: string, entry: string): ScannedEntry | undefined {
  const [, cache, id, far, near = ''] = ADDRESS.exec(entry) ?? [];
  if (cache === undefined || id === undefined) return undefined;
  const variant = far ?? DIRECT[near] ?? near;
  return { cache: decodeURIComponent(cache), id, variant, entry, redisKey };
}
