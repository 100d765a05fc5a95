import { randomUUID } from 'node:crypto';
import { Logger, type ModuleMetadata } from '@nestjs/common';
import { CacheService, type CachingModuleOptions } from 'nestjs-breakwater';
import { onTestFinished, vi } from 'vitest';
import type { Runtime } from '../../lib/nest/runtime.js';
import { CACHE_RUNTIME } from '../../lib/nest/tokens.js';
import { startApp } from '../support/fleet/app.js';
import { until } from '../support/servers/index.js';

/** A slow machine must not look like an outage, and a new prefix waits out one membership. */
export const PATIENT = { timeout: { read: 20_000, write: 20_000 }, leases: { membership: 400 } };

/** Stops a server, a proxy or a deployment when the test ends. */
export async function forTest<T extends { stop(): Promise<unknown> }>(starting: Promise<T>) {
  const started = await starting;
  onTestFinished(async () => void (await started.stop()));
  return started;
}

/** One database and one prefix, for any number of Nest apps. A row is its version. */
export class Shop {
  readonly prefix = randomUUID();
  readonly rows = new Map<number, number>();
  loads = 0;
  running = 0;
  /** The most loads that ran at once. */
  peak = 0;
  /** Runs in each load, after the row was read. */
  whileLoading: (() => Promise<unknown>) | undefined;

  constructor(
    private readonly options: CachingModuleOptions = {},
    private readonly metadata?: ModuleMetadata,
  ) {}

  /** Starts an app for the length of the test, without waiting for Redis. */
  async start(options?: CachingModuleOptions) {
    const app = await startApp({ prefix: this.prefix, ...this.options, ...options }, this.metadata);
    onTestFinished(() => app.close());
    const cache = app.get(CacheService);
    const { engine } = app.get<Runtime>(CACHE_RUNTIME);
    const read = (id: number) => cache.getOrLoad('row', id, () => this.load(id));
    const joined = () =>
      until('the app has joined', () => engine.store.available && engine.membership.trusted);
    return {
      app,
      cache,
      engine,
      read,
      joined,
      write: (id: number) => cache.write({ name: 'row', key: id }, () => this.update(id)),
      /** Reads until the row is answered from memory, and gives it. */
      async hold(id: number) {
        const memoryHits = () => cache.stats().caches.row?.memoryHits ?? 0;
        let version = NaN;
        await until('memory answers', async () => {
          const before = memoryHits();
          version = await read(id);
          return memoryHits() > before;
        });
        return version;
      },
    };
  }

  /** Starts an app, and waits until it may answer from memory. */
  async join(options?: CachingModuleOptions) {
    const instance = await this.start(options);
    await instance.joined();
    return instance;
  }

  update(id: number) {
    const version = (this.rows.get(id) ?? 0) + 1;
    this.rows.set(id, version);
    return version;
  }

  private async load(id: number) {
    const version = this.rows.get(id) ?? 0;
    this.loads++;
    this.peak = Math.max(this.peak, ++this.running);
    await this.whileLoading?.();
    this.running--;
    return version;
  }
}

/** Keeps what Nest would log out of the test's output, and gives the warnings. */
export function muteLogs() {
  const spies = (['warn', 'error'] as const).map((level) =>
    vi.spyOn(Logger.prototype, level).mockImplementation(() => {}),
  );
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  return () => spies[0]!.mock.calls.map(([text]) => String(text));
}

export const range = (length: number) => [...Array(length).keys()];
