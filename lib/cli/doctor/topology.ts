import { parseInfo } from '../../store/redis/info.js';
import { count, size } from '../format.js';
import type { RedisNode } from '../redis-node.js';
import { type NodeCheck, ok, problem, unreported, type Verdict, warning } from './check.js';

const MAX_LAG_SECONDS = 10;
/** By how much the fullest primary may exceed the mean. */
const MAX_SKEW = 1.5;
/** Below these, a difference is chance. */
const LEAST = { keys: 1000, bytes: 64 * 1024 * 1024 };

/** Whether this is a primary, and whether another could take its place. */
export const replication: NodeCheck = async (node) => {
  const info = await node.info('replication');
  if (info.role === undefined) return unreported('its role');
  if (info.role !== 'master') {
    return problem(
      'This server is a replica, and the cache uses only primaries.',
      "Connect to the primary, or through Sentinel. A reader endpoint won't do.",
    );
  }
  const replicas = Object.entries(info).filter(([name]) => /^slave\d+$/.test(name));
  if (replicas.length === 0) {
    return warning(
      'There is no replica. While this server is down, reads go to the origin and writes are refused.',
      'Add a replica, with Sentinel or Cluster to promote it.',
    );
  }
  const behind = replicas.filter(
    ([, state = '']) =>
      !state.includes('state=online') || Number(/lag=(\d+)/.exec(state)?.[1]) > MAX_LAG_SECONDS,
  );
  if (behind.length === 0) return ok(`${replicas.length} replica(s), all in step.`);
  return warning(
    `${behind.length} of ${replicas.length} replica(s) are syncing or behind, so a failover would lose recent counts and jobs.`,
    'Check their load and network, and raise repl-backlog-size if they keep syncing anew.',
  );
};

/** Whether every slot is served, in the view of every primary. */
export async function clusterState(nodes: readonly RedisNode[]): Promise<Verdict> {
  const views = await Promise.all(nodes.map((node) => node.ask((redis) => redis.cluster('INFO'))));
  const ailing = views
    .map(parseInfo)
    .find((view) => view.cluster_state !== 'ok' || view.cluster_slots_ok !== '16384');
  if (!ailing) return ok(`All slots are served, by ${nodes.length} primaries.`);
  return problem(
    `Only ${ailing.cluster_slots_ok ?? 0} of 16384 slots are served.`,
    'Bring back the failed node, or run redis-cli --cluster fix.',
  );
}

/** Whether keys and memory are spread evenly. */
export async function clusterBalance(nodes: readonly RedisNode[]): Promise<Verdict> {
  const loads = await Promise.all(
    nodes.map(async (node) => ({
      address: node.address,
      keys: await node.ask((redis) => redis.dbsize()),
      bytes: Number((await node.info('memory')).used_memory),
    })),
  );
  for (const measure of ['keys', 'bytes'] as const) {
    const mean = loads.reduce((sum, load) => sum + load[measure], 0) / loads.length;
    const full = loads.find((load) => load[measure] > Math.max(MAX_SKEW * mean, LEAST[measure]));
    if (!full) continue;
    const show = measure === 'keys' ? (n: number): string => `${count(n)} keys` : size;
    return warning(
      `${full.address} holds ${show(full[measure])}, against a mean of ${show(Math.round(mean))}.`,
      'Run redis-cli --cluster rebalance. If slots are even already, look for big keys, or a hash tag that many keys share.',
    );
  }
  return ok(`The primaries hold ${loads.map(({ keys }) => count(keys)).join(', ')} keys.`);
}
