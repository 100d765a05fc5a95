import type { Store } from '../store.js';
import { type Client, isCluster } from './connect.js';
import { Names } from './names.js';
import { RedisBus } from './redis-bus.js';
import { RedisCheckpoints } from './redis-checkpoints.js';
import { RedisCounters } from './redis-counters.js';
import { RedisEntries } from './redis-entries.js';
import { RedisFilters } from './redis-filters.js';
import { RedisGuards } from './redis-guards.js';
import { RedisJobs } from './redis-jobs.js';
import { RedisLocks } from './redis-locks.js';
import { RedisRates } from './redis-rates.js';
import { RedisTelemetry } from './redis-telemetry.js';
import { Server, type ServerObserver, throwIfMisconfigured, type Timeouts } from './server.js';

/** Where the Redis store keeps things. The clients are only copied, never used or closed. */
export interface RedisStoreOptions {
  client: Client;
  /** Independent servers that vote on locks, in place of `client`. */
  lockClients?: readonly Client[];
  prefix: string;
  timeouts: Timeouts;
  observer: ServerObserver;
}

/** The store on Redis: one server, Sentinel or Cluster. */
export class RedisStore implements Store {
  readonly server: Server;
  readonly names: Names;
  readonly entries: RedisEntries;
  readonly guards: RedisGuards;
  readonly bus: RedisBus;
  readonly filters: RedisFilters;
  readonly jobs: RedisJobs;
  readonly locks: RedisLocks;
  readonly counters: RedisCounters;
  readonly rates: RedisRates;
  readonly checkpoints: RedisCheckpoints;
  readonly telemetry: RedisTelemetry;
  private readonly servers: readonly Server[];

  constructor({ client, lockClients = [], prefix, timeouts, observer }: RedisStoreOptions) {
    const server = (this.server = new Server(client, timeouts, observer));
    if (/[{}]/.test(server.keyPrefix)) {
      server.close();
      throw new Error(
        "The Redis client's keyPrefix has braces, which would put all entries in one slot",
      );
    }
    const voters = lockClients.map((each) => new Server(each, timeouts, observer));
    const database = isCluster(client) ? 0 : (client.options.db ?? 0);
    const names = (this.names = new Names(server.keyPrefix + prefix, database));
    this.servers = [server, ...voters];
    this.entries = new RedisEntries(server, names);
    this.guards = new RedisGuards(server, names);
    this.bus = new RedisBus(server, names, (error) => observer.failed(error));
    this.filters = new RedisFilters(server, names);
    this.jobs = new RedisJobs(server, names);
    this.locks = new RedisLocks(voters.length > 0 ? voters : [server], names, (topic) =>
      this.bus.wake(topic),
    );
    this.counters = new RedisCounters(server, names);
    this.rates = new RedisRates(server, names);
    this.checkpoints = new RedisCheckpoints(server, names);
    this.telemetry = new RedisTelemetry(server, names, (topic) => this.bus.wake(topic));
  }

  get available(): boolean {
    return this.server.available;
  }

  now(): number {
    return this.server.now();
  }

  async open(): Promise<void> {
    try {
      await Promise.all(this.servers.map((server) => server.open()));
      // An ACL without channels, which is Redis 7's default, would otherwise fail every write.
      if (this.available) await this.bus.rehearse().catch(throwIfMisconfigured);
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  close(): Promise<void> {
    this.bus.close();
    for (const server of this.servers) server.close();
    return Promise.resolve();
  }
}
