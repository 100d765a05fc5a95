import ms from 'ms';
import { Names } from '../../store/redis/names.js';
import { count, size } from '../format.js';
import { startingWith } from '../redis-node.js';
import { type NodeCheck, ok, problem, warning } from './check.js';

const RECENT_SECONDS = 24 * 60 * 60;
/** The default of `timeout.read`. A command that takes longer makes every instance give up. */
const STALL_MS = 250;
const BIG_BYTES = 1024 * 1024;
const MAX_KEYS_SAMPLED = 100_000;
const NAMED = 3;

type SlowEntry = [id: number, startedAt: number, microseconds: number, command: string[]];

/** Whether some command holds up all the others. Arguments are never shown, since they hold values. */
export const slowLog: NodeCheck = async (node) => {
  const [log, [now]] = await node.ask((redis) =>
    Promise.all([redis.slowlog('GET', 128) as Promise<SlowEntry[]>, redis.time()]),
  );
  const recent = log
    .filter(([, startedAt]) => Number(now) - startedAt < RECENT_SECONDS)
    .map(([, , microseconds, [name = '']]) => ({ name: name.toUpperCase(), microseconds }))
    .sort((a, b) => b.microseconds - a.microseconds);
  if (!recent[0]) return ok('No slow command was logged in the last day.');
  const longestMs = Math.round(recent[0].microseconds / 1000);
  const names = [...new Set(recent.map(({ name }) => name))].slice(0, NAMED).join(', ');
  return (longestMs < STALL_MS ? warning : problem)(
    `${recent.length} slow command(s) in the last day, the longest ${ms(longestMs)}: ${names}. Redis serves nobody meanwhile.`,
    'See SLOWLOG GET for who sent them. Replace KEYS by SCAN and DEL by UNLINK, or give the cache a Redis of its own. Then SLOWLOG RESET.',
  );
};

/** Whether some key is large enough to hold up others. With a prefix, only its keys are looked at. */
export const bigKeys: NodeCheck = async (node, { deployment: { prefix }, terminal }) => {
  const big: { key: string; bytes: number }[] = [];
  // A Bloom filter is read a few bits at a time, so its size holds nothing up.
  const filters = `${new Names('', 0).of.filter}{`;
  let sampled = 0;
  for await (const { keys, passed } of node.scan(startingWith(prefix ? `${prefix}:` : ''))) {
    const sizes = await node.ask((redis) =>
      Promise.all(keys.map((key) => redis.memory('USAGE', key))),
    );
    keys.forEach((key, i) => {
      const bytes = sizes[i] ?? 0;
      if (bytes >= BIG_BYTES && !key.includes(filters)) big.push({ key, bytes });
    });
    terminal.progress(`looked for big keys among about ${count(passed)} of ${node.address}`);
    if ((sampled += keys.length) >= MAX_KEYS_SAMPLED) break;
  }
  const among = `${sampled >= MAX_KEYS_SAMPLED ? 'the first ' : ''}${count(sampled)} keys`;
  if (big.length === 0) return ok(`None of ${among} takes ${size(BIG_BYTES)} or more.`);
  const named = big
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, NAMED)
    .map(({ key, bytes }) => `${key.slice(0, 200)} (${size(bytes)})`);
  return warning(
    `${count(big.length)} of ${among} take ${size(BIG_BYTES)} or more: ${named.join(', ')}.`,
    'Cache pages or ids in place of whole lists. `maxValueBytes` keeps larger values out.',
  );
};
