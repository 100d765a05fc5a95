import { Cluster, type ClusterNode, type ClusterOptions, Redis, type RedisOptions } from 'ioredis';
import { messageOf } from '../../message-of.js';

/** An ioredis client of either major version, which the app made and will close. */
export interface OwnClient {
  readonly isCluster: boolean;
  readonly options: object;
  duplicate(...args: never[]): unknown;
}

/** The nodes to start from, with ioredis's options for the cluster and for each connection. */
export type ClusterConnection = { cluster: ClusterNode[] } & ClusterOptions & RedisOptions;

/** A URL, ioredis options (Sentinel too), a cluster, or the app's own client. */
export type RedisConnection = string | RedisOptions | ClusterConnection | OwnClient;

/** A client of one server, or of a cluster. */
export type Client = Redis | Cluster;

const retryDelay = (attempt: number): number => Math.min(attempt * 50, 500);

/** With ioredis's defaults, a command waits out an outage, and runs again if its reply was lost. */
const STRICT = {
  keyPrefix: '',
  lazyConnect: false,
  enableOfflineQueue: false,
  enableAutoPipelining: false,
  autoResendUnfulfilledCommands: false,
  maxRetriesPerRequest: 0,
  stringNumbers: false,
  // Deadlines are ours: ioredis's timers mistake a blocked event loop for an outage.
  commandTimeout: undefined,
  socketTimeout: undefined,
  disconnectTimeout: 100,
  retryStrategy: retryDelay,
  failoverDetector: true,
  // By default a silent sentinel is waited for without end, and a lost one left for a minute.
  sentinelCommandTimeout: 500,
  sentinelReconnectStrategy: retryDelay,
  role: 'master',
} satisfies RedisOptions;

const STRICT_CLUSTER = {
  keyPrefix: '',
  lazyConnect: false,
  enableOfflineQueue: false,
  enableAutoPipelining: false,
  scaleReads: 'master',
  // Each refresh is a new connection. Redirections and failures bring one on sooner.
  slotsRefreshInterval: 5000,
  retryDelayOnTryAgain: 10,
  // ioredis would resend to the next primary what was meant for the last one's lineage.
  retryDelayOnFailover: 0,
  retryDelayOnClusterDown: 0,
  clusterRetryStrategy: retryDelay,
} satisfies ClusterOptions;

/** Whether the app handed over a client, rather than a description of one. */
export function isOwnClient(connection: RedisConnection): connection is OwnClient {
  return typeof connection === 'object' && 'duplicate' in connection;
}

/** A client with ioredis's usual behaviour, which connects when it is first used. */
export function plainClient(connection: RedisConnection): Client {
  if (isOwnClient(connection)) return connection as Client;
  if (typeof connection === 'string') return new Redis(connection, { lazyConnect: true });
  if (!('cluster' in connection)) return new Redis({ ...connection, lazyConnect: true });
  const { cluster, redisOptions, ...options } = connection;
  return new Cluster(cluster, {
    ...options,
    redisOptions: { ...options, ...redisOptions },
    lazyConnect: true,
  });
}

/** A connection of the store's own to where `template` points, and what that one puts on keys. */
export function strictClient(template: Client): { client: Client; keyPrefix: string } {
  if (!isCluster(template)) {
    return { client: template.duplicate(STRICT), keyPrefix: template.options.keyPrefix ?? '' };
  }
  const { keyPrefix, redisOptions } = template.options;
  const client = template.duplicate([], {
    ...STRICT_CLUSTER,
    redisOptions: {
      ...redisOptions,
      ...STRICT,
      lazyConnect: true,
    },
  });
  return { client, keyPrefix: keyPrefix ?? redisOptions?.keyPrefix ?? '' };
}

/** Unlike `instanceof`, this also holds for a client from another copy of ioredis. */
export function isCluster(client: Client): client is Cluster {
  return client.isCluster;
}

/** ioredis attaches the failed command to an error, with any password or value among its arguments. */
export function withoutCommand(error: unknown): Error {
  if (error instanceof AggregateError && error.errors[0]) return withoutCommand(error.errors[0]);
  return new Error(messageOf(error));
}
