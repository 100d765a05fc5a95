import { freePort, HOST } from './ports.js';
import { until } from './process.js';
import { startRedis, type RedisServer } from './redis.js';
import { replicating } from './sentinel.js';

const SLOT_RANGES = [
  [0, 5460],
  [5461, 10922],
  [10923, 16383],
] as const;

export interface Shard {
  primary: RedisServer;
  replica?: RedisServer;
}

export type RedisCluster = Awaited<ReturnType<typeof startCluster>>;

/** Starts a Cluster of three primaries, each with a replica unless `replicas` is false. */
export async function startCluster({ replicas = true, nodeTimeout = 3_000 } = {}) {
  const startNode = async () => {
    const busPort = await freePort();
    const args = ['--cluster-enabled', 'yes', '--cluster-port', `${busPort}`];
    args.push('--cluster-node-timeout', `${nodeTimeout}`, '--cluster-replica-validity-factor', '0');
    // A replica that has never been sent anything is left out of CLUSTER SLOTS.
    args.push('--repl-ping-replica-period', '1', '--cluster-allow-replica-migration', 'no');
    return Object.assign(await startRedis({ args }), { busPort });
  };
  const nodes = await Promise.all(Array.from({ length: replicas ? 6 : 3 }, startNode));
  const shards: Shard[] = SLOT_RANGES.map((_, i) => ({
    primary: nodes[i]!,
    replica: nodes[i + 3],
  }));

  for (const [i, node] of nodes.entries()) {
    await cluster(node, 'SET-CONFIG-EPOCH', i + 1);
    if (SLOT_RANGES[i]) await cluster(node, 'ADDSLOTSRANGE', ...SLOT_RANGES[i]);
    for (const other of nodes.slice(0, i))
      await cluster(node, 'MEET', HOST, other.port, other.busPort);
  }
  for (const { primary, replica } of shards) {
    if (!replica) continue;
    await until('a replica follows', async () =>
      cluster(replica, 'REPLICATE', await idOf(primary)),
    );
    await replicating(replica);
  }
  await agree(nodes, (view) => view.split(/slave /).length - 1 === nodes.length - shards.length);

  const slotOf = async (key: string) => Number(await cluster(shards[0]!.primary, 'KEYSLOT', key));
  const moved = new Map<number, Shard>();
  const ownerOf = (slot: number) =>
    moved.get(slot) ?? shards[SLOT_RANGES.findIndex(([, last]) => slot <= last)]!;

  return {
    /** The value for the module's `redis` option; `options.cluster` suits `new Cluster()`. */
    options: { cluster: nodes.map(({ host, port }) => ({ host, port })) },
    nodes: nodes as RedisServer[],
    shards,
    slotOf,
    shardOf: async (key: string) => ownerOf(await slotOf(key)),
    /**
     * Promotes a shard's replica and waits until the Cluster agrees. With `crash` the primary is
     * killed first, and stays down until `shard.replica.restart()`.
     */
    async failover(shard = shards[0]!, { crash = false } = {}) {
      const { primary, replica } = shard;
      if (!replica) throw new Error('This Cluster was started without replicas');
      if (crash) await primary.kill();
      else await replicating(replica);
      await cluster(replica, 'FAILOVER', ...(crash ? ['TAKEOVER'] : []));
      const promoted = new RegExp(`:${replica.port}@\\S+ (myself,)?master`);
      const running = nodes.filter(({ admin }) => admin.status === 'ready');
      await agree(
        running.filter((node) => !crash || node !== primary),
        (view) => promoted.test(view),
      );
      Object.assign(shard, { primary: replica, replica: primary });
    },
    /**
     * Moves a slot and its keys, by default to the next shard. `midway` runs when the keys have
     * moved and the slot has not, so that commands meet ASK and TRYAGAIN.
     */
    async moveSlot(
      slot: number,
      { to, midway }: { to?: Shard; midway?: () => Promise<unknown> } = {},
    ) {
      const from = ownerOf(slot);
      to ??= shards[(shards.indexOf(from) + 1) % shards.length]!;
      const [source, target] = [from.primary, to.primary];
      const targetId = await idOf(target);
      const migrate = async () => {
        for (;;) {
          const keys = await source.admin.callBuffer('CLUSTER', 'GETKEYSINSLOT', slot, 100);
          if (!Array.isArray(keys) || keys.length === 0) return;
          await source.admin.call('MIGRATE', HOST, target.port, '', 0, 10_000, 'KEYS', ...keys);
        }
      };
      await cluster(target, 'SETSLOT', slot, 'IMPORTING', await idOf(source));
      await cluster(source, 'SETSLOT', slot, 'MIGRATING', targetId);
      await migrate();
      await midway?.();
      for (const node of new Set([target, source, ...shards.map(({ primary }) => primary)])) {
        await cluster(node, 'SETSLOT', slot, 'NODE', targetId);
      }
      moved.set(slot, to);
    },
    async stop() {
      await Promise.all(nodes.map((node) => node.stop()));
    },
  };
}

const cluster = async ({ admin }: RedisServer, ...args: (string | number)[]) =>
  String(await admin.call('CLUSTER', ...args));

const idOf = (node: RedisServer) => cluster(node, 'MYID');

/** Waits until each node serves, and `holds` for its CLUSTER NODES. */
async function agree(nodes: RedisServer[], holds: (view: string) => boolean) {
  for (const node of nodes) {
    await until(
      'the Cluster agrees',
      async () =>
        (await cluster(node, 'INFO')).includes('cluster_state:ok') &&
        holds(await cluster(node, 'NODES')),
    );
  }
}
