import ms from 'ms';
import { integer, name as nameField, parse } from '../../nest/options/fields.js';
import { keyText } from '../../observe/key-text.js';
import { cacheId } from '../../store/address.js';
import { expectAtMost } from '../arguments.js';
import { type Command, type Context, unusedPrefix } from '../command.js';
import { count, size, table } from '../format.js';
import type { RedisNode } from '../redis-node.js';
import { scanEntries, type ScannedEntry } from '../stored-entries.js';

const MAX_LIMIT = 100_000;

interface Listed {
  cache: string;
  key: string;
  variant: string;
  bytes: number;
  /** How much longer Redis keeps it. */
  ttlMs: number;
}

interface Listing {
  largest: Listed[];
  caches: { cache: string; entries: number; bytes: number }[];
}

/** `breakwater keys`: the largest entries, and each cache's total. */
export const keys: Command = {
  flags: ['limit'],
  prepare(args) {
    expectAtMost(1, args);
    const [name] = args.operands;
    const start = name === undefined ? '' : `{${cacheId(parse(nameField, name, 'The cache'))}:`;
    const limit = parse(integer(0, MAX_LIMIT), args.flags.limit ?? 50, '--limit');
    return async (context) => {
      const data = await list(context, start, limit);
      if (data.caches.length > 0) return { data, lines: linesOf(data) };
      if (await context.deployment.isInUse()) return { data, lines: ['No entries.'] };
      return { data, lines: [], failure: unusedPrefix(context.deployment) };
    };
  },
};

/** Only the totals and the largest are kept, so memory does not grow with the number of keys. */
async function list(context: Context, start: string, limit: number): Promise<Listing> {
  const totals = new Map<string, Listing['caches'][number]>();
  let largest: Listed[] = [];
  const trim = (): Listed[] => largest.sort((a, b) => b.bytes - a.bytes).slice(0, limit);
  for await (const { node, entries } of scanEntries(context, start)) {
    for (const each of await Promise.all(entries.map((entry) => measure(node, entry)))) {
      // It has gone since the scan saw it.
      if (each.bytes === 0) continue;
      const { cache } = each;
      const { entries = 0, bytes = 0 } = totals.get(cache) ?? {};
      totals.set(cache, { cache, entries: entries + 1, bytes: bytes + each.bytes });
      largest.push(each);
    }
    if (largest.length > 2 * limit) largest = trim();
  }
  return { largest: trim(), caches: [...totals.values()].sort((a, b) => b.bytes - a.bytes) };
}

async function measure(node: RedisNode, entry: ScannedEntry): Promise<Listed> {
  const { cache, id, variant, redisKey } = entry;
  const [bytes, ttlMs] = await node.ask((redis) =>
    Promise.all([redis.strlen(redisKey), redis.pttl(redisKey)]),
  );
  return { cache, key: keyText(id), variant, bytes, ttlMs };
}

function linesOf({ largest, caches }: Listing): string[] {
  const entries = largest.map(({ cache, key, variant, bytes, ttlMs }) => [
    ...[cache, key, variant.slice(0, 8)],
    ...[size(bytes), ttlMs < 0 ? '-' : ms(ttlMs)],
  ]);
  const totals = caches.map(({ cache, entries, bytes }) => [cache, count(entries), size(bytes)]);
  return [
    ...table([['CACHE', 'KEY', 'VARIANT', 'SIZE', 'TTL'], ...entries], 3),
    '',
    ...table([['CACHE', 'ENTRIES', 'SIZE'], ...totals]),
  ];
}
