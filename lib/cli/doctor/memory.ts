import { count, percent, size } from '../format.js';
import { type NodeCheck, ok, problem, unreported, warning } from './check.js';

const NEARLY_FULL = 0.9;
/** Redis itself aims to keep keys that are expired but not yet removed below a tenth. */
const MAX_OVERDUE_PERCENT = 25;
const USE_VOLATILE_LRU = 'Set maxmemory-policy to volatile-lru.';
const FATE_OF_FENCES: Record<string, string> = {
  'volatile-ttl': 'are the first to go',
  'volatile-lfu': 'are new, and so go early',
};

/** Whether memory is bounded, and what happens at the bound. */
export const maxMemory: NodeCheck = async (node) => {
  const info = await node.info('memory');
  if (info.maxmemory === undefined) return unreported('maxmemory');
  const [used, limit] = [Number(info.used_memory), Number(info.maxmemory)];
  if (limit === 0) {
    return warning(
      `No limit is set (${size(used)} used), so Redis grows until the system kills it.`,
      "Set maxmemory to about three quarters of the machine's memory.",
    );
  }
  const message = `${size(used)} of ${size(limit)} used (${percent(used / limit)}).`;
  if (used < NEARLY_FULL * limit || info.maxmemory_policy !== 'noeviction') return ok(message);
  return problem(
    `${message} Nothing may be evicted, so at the limit Redis refuses to store.`,
    'Raise maxmemory, shorten ttl, or set maxmemory-policy to volatile-lru.',
  );
};

/** What the policy means for the records that are not mere copies. */
export const evictionPolicy: NodeCheck = async (node) => {
  const { maxmemory_policy: policy } = await node.info('memory');
  if (policy === undefined) return unreported('maxmemory_policy');
  if (policy === 'noeviction') {
    return ok(
      'noeviction: fences, counters and the queue are never dropped. When Redis is full, reads go to the origin.',
    );
  }
  if (policy.startsWith('allkeys-')) {
    return warning(
      `${policy}: anything can be evicted. Counters then lose their counts, queued reloads and change capture's position are lost, and a fence or lock can end early.`,
      USE_VOLATILE_LRU,
    );
  }
  if (policy === 'volatile-lru') {
    return ok(
      'volatile-lru: idle entries go first. Counters are never evicted; fences and the queue are in use, and go last.',
    );
  }
  return warning(
    `${policy}: counters are safe, but fences and locks ${FATE_OF_FENCES[policy] ?? 'go as readily as entries'}, and the queue can go too. An entry can be stale if a fence is lost together with its writer.`,
    USE_VOLATILE_LRU,
  );
};

/** Whether entries leave before their time. */
export const evictions: NodeCheck = async (node) => {
  const { evicted_keys: evicted, expired_keys: expired } = await node.info('stats');
  if (evicted === undefined) return unreported('evicted_keys');
  if (evicted === '0') return ok('No key has been evicted.');
  return warning(
    `${count(Number(evicted))} keys were evicted since the start, against ${count(Number(expired))} that expired. Each costs a load.`,
    'Raise maxmemory, or shorten the ttl of the largest caches, which `breakwater keys` lists.',
  );
};

/** Whether Redis keeps up with removing what has expired. */
export const expiries: NodeCheck = async (node) => {
  const { expired_keys: expired, expired_stale_perc: overdue = '0' } = await node.info('stats');
  if (expired === undefined) return unreported('expired_keys');
  const message = `${count(Number(expired))} keys have expired, and about ${overdue}% await removal.`;
  if (Number(overdue) <= MAX_OVERDUE_PERCENT) return ok(message);
  return warning(message, 'Raise active-expire-effort, and `jitter` to spread the expiries.');
};
