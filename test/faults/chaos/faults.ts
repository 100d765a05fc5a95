import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseInfo } from '../../../lib/store/redis/info.js';
import type { Topology } from '../../store/deployments.js';
import { type RedisServer, replicating, subscribers, until } from '../../support/servers/index.js';
import type { Arena } from './arena.js';
import { now } from './journal.js';

/** Does its damage, keeps it up for about `ms`, and mends what an operator would. */
export type Fault = (arena: Arena, ms: number) => Promise<unknown>;

const EVICTION_POLICIES = [
  ...['noeviction', 'allkeys-lru', 'allkeys-lfu', 'allkeys-random'],
  ...['volatile-lru', 'volatile-lfu', 'volatile-random', 'volatile-ttl'],
];

/** The key of the record of members. Its shard also carries the invalidations. */
const ROSTER = 'chaos:roster1:{@bus}';

async function during(ms: number, begin: () => unknown, end: () => unknown) {
  await begin();
  await sleep(ms);
  await end();
}

async function repeat(ms: number, everyMs: number, action: () => unknown) {
  for (const end = now() + ms; now() < end; await sleep(everyMs)) await action();
}

/** Sends a command to every primary, a few times. */
function order(...command: [string, ...string[]]): Fault {
  return ({ deployment }, ms) =>
    repeat(ms, ms / 3, () =>
      Promise.all(deployment.primaries().map(({ admin }) => admin.call(...command))),
    );
}

function silence(match: (sent: string) => boolean, direction?: 'replies'): Fault {
  return ({ proxy }, ms) => during(ms, () => proxy!.silence({ match, direction }), proxy!.heal);
}

/** Leaves little room, and has another tenant fill it again and again. */
function pressure(policy: string): Fault {
  return async ({ deployment }, ms) => {
    const { admin } = deployment.primaries()[0]!;
    const figure = async (name: string) => Number(parseInfo(await admin.info())[name]);
    const refusalsAndEvictions = async () =>
      (await figure('total_error_replies')) + (await figure('evicted_keys'));
    const before = await refusalsAndEvictions();
    await admin.config('SET', 'maxmemory-policy', policy);
    await admin.config('SET', 'maxmemory', (await figure('used_memory')) + 200_000);
    const fill = () => admin.set(`tenant:${randomUUID()}`, 'x'.repeat(20_000), 'EX', 600);
    await repeat(ms, 20, () => Promise.allSettled([fill(), fill(), fill()]));
    await admin.config('SET', 'maxmemory', 0);
    await admin.del('tenant:', ...(await admin.keys('tenant:*')));
    if ((await refusalsAndEvictions()) === before) throw new Error('Redis never became full');
  };
}

/** The pair that carries the invalidations, or another. */
async function pairOf({ deployment }: Arena, shard: 'bus' | 'other' = 'bus') {
  const { cluster } = deployment;
  const bus = cluster ? cluster.shards.indexOf(await cluster.shardOf(ROSTER)) : 0;
  const index = shard === 'bus' ? bus : (bus + 1) % cluster!.shards.length;
  return { index, ...deployment.pairs()[index]! };
}

/** Waits until a former primary follows the new one, so that it can be promoted in turn. */
async function rejoin({ deployment }: Arena, server: RedisServer) {
  await replicating(server);
  for (const { admin } of deployment.sentinels ?? []) {
    await until('the sentinels know of the replica', async () => {
      const replicas = JSON.stringify(await admin.call('SENTINEL', 'REPLICAS', 'main'));
      return /"flags"[,:]"slave"/.test(replicas) && /"master-link-status"[,:]"ok"/.test(replicas);
    });
  }
}

/** In a crash the replica has first been cut off, so the latest invalidations are lost. */
function failover(crash: boolean, shard?: 'other'): Fault {
  return async (arena) => {
    const { index, primary, replica } = await pairOf(arena, shard);
    for (const pair of arena.deployment.pairs()) await rejoin(arena, pair.replica!);
    if (crash) {
      await replica!.admin.config('SET', 'masterauth', 'wrong');
      await primary.admin.call('CLIENT', 'KILL', 'TYPE', 'replica');
      await sleep(500);
    }
    await arena.deployment.failover!({ crash, index });
    await replica!.admin.config('SET', 'masterauth', '');
    if (crash) await primary.restart();
  };
}

const killInstance: Fault = (arena, ms) => Promise.all([arena.replace(1), sleep(ms)]);

const freezeInstance: Fault = ({ instances }, ms) =>
  during(ms, instances[1]!.freeze, instances[1]!.thaw);

const freezeRedis: Fault = async (arena, ms) => {
  const { primary } = await pairOf(arena);
  await during(ms, primary.freeze, primary.thaw);
};

const restartFromSnapshot: Fault = async (arena, ms) => {
  const { primary } = await pairOf(arena);
  await during(ms, () => primary.admin.save(), primary.restart);
};

const reshard: Fault = async ({ deployment }, ms) => {
  const cluster = deployment.cluster!;
  const busy = [ROSTER, '{@all}', '{row}'];
  await repeat(ms, 1, async () => {
    const { admin } = deployment.primaries()[Math.floor(Math.random() * 3)]!;
    const key = busy.pop() ?? (await admin.randomkey())!;
    await cluster.moveSlot(await cluster.slotOf(key), { midway: () => sleep(50) });
  });
};

const EVERYWHERE = {
  'no fault': (_, ms) => sleep(ms),
  'command connections cut': order('CLIENT', 'KILL', 'TYPE', 'normal'),
  'subscriptions cut': order('CLIENT', 'KILL', 'TYPE', 'pubsub'),
  FLUSHALL: order('FLUSHALL'),
} satisfies Record<string, Fault>;

/** The faults for each topology, in the order in which they run. */
export const FAULTS: Record<Topology, Record<string, Fault>> = {
  single: {
    ...EVERYWHERE,
    'SCRIPT FLUSH': order('SCRIPT', 'FLUSH'),
    'instance killed': killInstance,
    'instance frozen': freezeInstance,
    'Redis killed': ({ deployment: { nodes } }, ms) =>
      during(ms, nodes[0]!.kill, nodes[0]!.restart),
    'Redis frozen': freezeRedis,
    'restart from an old snapshot': restartFromSnapshot,
    'one subscriber silent': silence(subscribers),
    'one command connection silent': silence((sent) => !subscribers(sent)),
    'replies to one instance held back': silence(() => true, 'replies'),
    ...Object.fromEntries(EVICTION_POLICIES.map((name) => [`full, ${name}`, pressure(name)])),
  },
  sentinel: {
    ...EVERYWHERE,
    'primary killed, replica behind': failover(true),
    'planned failover': failover(false),
  },
  cluster: {
    ...EVERYWHERE,
    'instance killed': killInstance,
    'primary frozen': (arena, ms) => freezeRedis(arena, Math.min(ms, 2000)),
    resharding: reshard,
    'planned failover': failover(false),
    'bus primary killed, replica behind': failover(true),
    'other primary killed, replica behind': failover(true, 'other'),
  },
};
