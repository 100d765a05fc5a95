import { setTimeout as sleep } from 'node:timers/promises';
import type { CachingModuleOptions } from 'nestjs-breakwater';
import type { Deployment } from '../../store/deployments.js';
import { type Instance, startInstance } from '../../support/fleet/index.js';
import {
  type RedisServer,
  startProxy,
  startRedis,
  type TcpProxy,
} from '../../support/servers/index.js';
import { Checker } from '../checker.js';
import { Figures } from './figures.js';
import type fixture from './instance.fixture.js';
import type { Load } from './instance.fixture.js';
import { now, type Page } from './journal.js';

const FIXTURE = new URL('./instance.fixture.ts', import.meta.url);

const EXIT_MS = 30_000;

type App = Instance<typeof fixture>;

/** App instances under load on a deployment, with every read and write going to one checker. */
export class Arena {
  readonly instances: App[] = [];
  readonly checker = new Checker(() => this.figures.stale++);
  private figures = new Figures('start');
  private readonly reportedUntil = new Map<App, number>();
  private load: Load | undefined;

  private constructor(
    readonly deployment: Deployment,
    private readonly database: RedisServer,
    /** On a single server, the first instance reaches Redis through this. */
    readonly proxy: TcpProxy | undefined,
    private readonly caching: CachingModuleOptions,
  ) {}

  static async open(deployment: Deployment, size: number, caching: CachingModuleOptions = {}) {
    const [only, another] = deployment.nodes;
    const proxy = another ? undefined : await startProxy(only!.port);
    const arena = new Arena(deployment, await startRedis(), proxy, caching);
    await Promise.all(Array.from({ length: size }, (_, index) => arena.launch(index)));
    return arena;
  }

  /** Replaces the load on every instance. */
  async apply(load: Load) {
    await this.rest();
    this.load = load;
    await this.everywhere(({ call }) => call.start(load));
  }

  /** Runs a fault, waits until every instance has recovered, and goes on for `afterMs`. */
  async measure(name: string, fault: () => Promise<unknown>, afterMs: number) {
    const { figures } = this;
    figures.name = name;
    await fault();
    const healedAt = now();
    await this.everywhere(({ call }) => call.recovered());
    figures.recoveryMs = now() - healedAt;
    await sleep(afterMs);

    // With the load at rest every call has ended, so none that hangs goes unnoticed.
    await this.rest();
    await this.everywhere(({ call }) => call.report());
    this.checker.judge();
    this.figures = new Figures('next');
    await this.apply(this.load!);
    return figures;
  }

  /** Kills an instance with SIGKILL, and starts another in its place. */
  async replace(index: number) {
    const instance = this.instances[index]!;
    await instance.kill();
    this.reportedUntil.delete(instance);
    await (await this.launch(index)).call.start(this.load!);
  }

  /** It rejects if an instance has died, as an unhandled rejection makes it, or does not exit. */
  async stop() {
    try {
      await this.rest();
      const overdue = sleep(EXIT_MS, undefined, { ref: false }).then(() => {
        throw new Error('An instance did not exit after app.close()');
      });
      await Promise.race([this.everywhere((instance) => instance.stop()), overdue]);
    } finally {
      await this.everywhere((instance) => instance.kill());
      await Promise.all([this.proxy?.stop(), this.database.stop(), this.deployment.stop()]);
    }
  }

  everywhere<T>(command: (instance: App) => Promise<T>) {
    return Promise.all(this.instances.map(command));
  }

  private rest() {
    return this.everywhere(({ call }) => call.rest());
  }

  private async launch(index: number) {
    const redis = (index === 0 && this.proxy?.url) || this.deployment.redis;
    const caching = { redis, prefix: 'chaos', ...this.caching };
    const instance = await startInstance<typeof fixture>(FIXTURE, {
      caching,
      database: this.database.url,
    });
    this.reportedUntil.set(instance, now());
    instance.on('page', (page: Page) => this.take(instance, page));
    return (this.instances[index] = instance);
  }

  private take(instance: App, page: Page) {
    const { checker, reportedUntil } = this;
    const { reads, writes } = page;
    for (let i = 0; i < writes.length; i += 3) {
      checker.write({ key: writes[i]!, version: writes[i + 1]!, returnedAt: writes[i + 2]! });
    }
    for (let i = 0; i < reads.length; i += 3) {
      checker.read({ key: reads[i]!, version: reads[i + 1]!, startedAt: reads[i + 2]! });
    }
    this.figures.add(page);
    const judgedUntil = Math.min(...reportedUntil.values());
    if (reportedUntil.has(instance)) reportedUntil.set(instance, page.until);
    const until = Math.min(...reportedUntil.values());
    if (until > judgedUntil) checker.judge(until);
  }
}
