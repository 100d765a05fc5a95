import { HOST } from './ports.js';
import { until } from './process.js';
import { startRedis, type RedisServer } from './redis.js';

const NAME = 'main';

export type SentinelSet = Awaited<ReturnType<typeof startSentinel>>;

/** Starts a primary, its replica and three sentinels that watch them. */
export async function startSentinel({ downAfter = 2_000 } = {}) {
  let [primary, replica] = await Promise.all([startRedis(), startRedis()]);
  await replica.admin.replicaof(HOST, primary.port);
  await replicating(replica);

  const sentinels = await Promise.all([1, 2, 3].map(() => startRedis({ args: ['--sentinel'] })));
  const ask = (sentinel: RedisServer, ...args: (string | number)[]) =>
    sentinel.admin.call('SENTINEL', ...args);
  const everySentinel = async (holds: (info: string) => boolean) =>
    (await Promise.all(sentinels.map(({ admin }) => admin.info('sentinel')))).every(holds);
  for (const sentinel of sentinels) {
    await ask(sentinel, 'MONITOR', NAME, HOST, primary.port, 2);
    await ask(
      sentinel,
      'SET',
      NAME,
      'down-after-milliseconds',
      downAfter,
      'failover-timeout',
      5000,
    );
  }
  await until('the sentinels have met', () =>
    everySentinel((info) => info.includes('slaves=1,sentinels=3')),
  );

  return {
    /** The value for ioredis, and for the module's `redis` option. */
    options: { name: NAME, sentinels: sentinels.map(({ host, port }) => ({ host, port })) },
    sentinels,
    get primary() {
      return primary;
    },
    get replica() {
      return replica;
    },
    /**
     * Promotes the replica and waits until every sentinel says so. With `crash` the primary is
     * killed first, and stays down until `replica.restart()`.
     */
    async failover({ crash = false } = {}) {
      if (crash) await primary.kill();
      else await until('a failover starts', () => ask(sentinels[0]!, 'FAILOVER', NAME));
      await until('the replica is promoted', () =>
        everySentinel((info) => info.includes(`address=${HOST}:${replica.port},`)),
      );
      [primary, replica] = [replica, primary];
    },
    async stop() {
      await Promise.all([...sentinels, primary, replica].map((server) => server.stop()));
    },
  };
}

/** Waits until a replica has its primary's data. */
export function replicating({ admin }: RedisServer) {
  return until('the replica is in sync', async () =>
    (await admin.info('replication')).includes('master_link_status:up'),
  );
}
