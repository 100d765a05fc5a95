import { once } from 'node:events';
import type { Redis } from 'ioredis';
import { systemClock } from '../clock.js';
import type { Engine } from '../engine/engine.js';
import { Monitor } from '../engine/monitor.js';
import { createStore } from '../nest/core.providers.js';
import { type ModuleSettings, moduleSettings } from '../nest/options/module.schema.js';
import { Runtime } from '../nest/runtime.js';
import { ROOT_GUARD } from '../store/address.js';
import {
  type Client,
  isCluster,
  plainClient,
  type RedisConnection,
  strictClient,
} from '../store/redis/connect.js';
import { within } from '../store/redis/deadline.js';
import { UsageError } from './command.js';
import { RedisNode, TIMEOUT_MS } from './redis-node.js';

/** The module's settings for a command. In bypass mode it is no member, so no writer waits for it. */
export function settingsOf(
  redis: string | undefined,
  prefix: string | undefined,
  membership: string | undefined,
): ModuleSettings {
  if (!redis?.trim()) throw new UsageError('Say where Redis is, with --redis or REDIS_URL');
  let connection: unknown = redis;
  try {
    if (redis.trim().startsWith('{')) connection = JSON.parse(redis);
  } catch {
    // The parser's own message would quote the text, password and all.
    throw new UsageError('--redis begins as JSON does, but is not valid JSON');
  }
  const timeout = { read: TIMEOUT_MS, write: TIMEOUT_MS };
  try {
    const given = { redis: connection, prefix: prefix ?? 'none', timeout, leases: { membership } };
    const settings = moduleSettings({ ...given, mode: 'bypass', local: false });
    return { ...settings, prefix: prefix === undefined ? undefined : settings.prefix };
  } catch (error) {
    throw new UsageError(
      (error as Error).message.replace(/^CachingModule: `(?:leases\.)?(\w+)`/, '--$1'),
    );
  }
}

/** The Redis that a command works on: its primaries, and the cache under the prefix. */
export class Deployment {
  private opened: Engine | undefined;

  private constructor(
    private readonly settings: ModuleSettings,
    private readonly client: Client,
    private readonly keyPrefix: string,
  ) {}

  /** Connects, to the whole Cluster if the server turns out to be a node of one. */
  static async connect(settings: ModuleSettings): Promise<Deployment> {
    const template = plainClient(settings.redis as RedisConnection);
    const { client, keyPrefix } = strictClient(template);
    client.on('error', () => undefined);
    try {
      await within(TIMEOUT_MS, once(client, 'ready'));
      if (isCluster(client) || !(await new RedisNode(client).isInCluster())) {
        return new Deployment(settings, client, keyPrefix);
      }
    } catch (error) {
      client.disconnect();
      throw error;
    }
    client.disconnect();
    const { host, port, username, password, tls } = (template as Redis).options;
    const redis = { cluster: [{ host, port }], username, password, tls, keyPrefix };
    return Deployment.connect({ ...settings, redis });
  }

  /** The start of all the cache's keys, without its colon. */
  get prefix(): string | undefined {
    return this.settings.prefix && this.keyPrefix + this.settings.prefix;
  }

  get isCluster(): boolean {
    return this.client.isCluster;
  }

  /** The one server, or a Cluster's primaries. */
  nodes(): RedisNode[] {
    const connections = isCluster(this.client) ? this.client.nodes('master') : [this.client];
    const nodes = connections.map((connection) => new RedisNode(connection));
    return nodes.sort((a, b) => a.address.localeCompare(b.address));
  }

  /** An engine on an open store. It has not joined the bus, which only a write needs. */
  async engine(): Promise<Engine> {
    if (this.opened) return this.opened;
    const monitor = new Monitor();
    const store = createStore(this.settings, monitor, systemClock);
    this.opened = new Runtime(this.settings, store, monitor, systemClock).engine;
    await store.open();
    return this.opened;
  }

  /** Whether there is any sign of the cache under the prefix. A write, which may be a command's, is none. */
  async isInUse(): Promise<boolean> {
    const { store } = await this.engine();
    const [root, reports] = await Promise.all([
      store.guards.inspect(ROOT_GUARD),
      store.telemetry.reports(),
    ]);
    return root.token !== undefined || reports.length > 0;
  }

  async close(): Promise<void> {
    this.client.disconnect();
    await this.opened?.store.close();
  }
}
