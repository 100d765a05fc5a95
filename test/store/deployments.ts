import type { RedisConnection } from '../../lib/store/redis/connect.js';
import {
  type RedisCluster,
  type RedisServer,
  type RedisServerOptions,
  startCluster,
  startRedis,
  startSentinel,
} from '../support/servers/index.js';

/** Real Redis servers in one of the three arrangements that the cache supports. */
export interface Deployment {
  /** The value for the module's `redis` option. */
  redis: RedisConnection;
  /** Every server that holds data. */
  nodes: RedisServer[];
  primaries(): RedisServer[];
  /** The primaries with their replicas. */
  pairs(): { primary: RedisServer; replica?: RedisServer }[];
  /** Promotes the replica of the first pair, or of the one at `index`. */
  failover?(options?: { crash?: boolean; index?: number }): Promise<void>;
  sentinels?: RedisServer[];
  cluster?: RedisCluster;
  stop(): Promise<void>;
}

export const TOPOLOGIES = ['single', 'sentinel', 'cluster'] as const;
export type Topology = (typeof TOPOLOGIES)[number];

export const deploy = {
  async single(options?: RedisServerOptions): Promise<Deployment> {
    const primary = await startRedis(options);
    const nodes = [primary];
    const pairs = () => [{ primary }];
    return { redis: primary.options, nodes, primaries: () => nodes, pairs, stop: primary.stop };
  },

  async sentinel(options?: Parameters<typeof startSentinel>[0]): Promise<Deployment> {
    const set = await startSentinel(options);
    return {
      redis: set.options,
      nodes: [set.primary, set.replica],
      primaries: () => [set.primary],
      pairs: () => [{ primary: set.primary, replica: set.replica }],
      failover: set.failover,
      sentinels: set.sentinels,
      stop: set.stop,
    };
  },

  async cluster(options?: Parameters<typeof startCluster>[0]): Promise<Deployment> {
    const cluster = await startCluster(options);
    return {
      redis: cluster.options,
      nodes: cluster.nodes,
      primaries: () => cluster.shards.map(({ primary }) => primary),
      pairs: () => cluster.shards.map((shard) => ({ ...shard })),
      failover: ({ crash, index = 0 } = {}) => cluster.failover(cluster.shards[index], { crash }),
      cluster,
      stop: cluster.stop,
    };
  },
};
