import { waitAtMost } from '../clock.js';
import type { Engine } from '../engine/engine.js';
import type { Reader } from '../engine/read/reader.js';
import type { Target } from '../engine/write/target.js';
import { CacheUnavailableError } from '../errors.js';
import { encodeReload, jobId } from './reload-job.js';
import { type QueueSettings, ReloadWorker } from './reload-worker.js';

/**
 * Reloads entries after a write, so that the next reader need not. Nothing depends on it for
 * being right: a job that is lost costs one miss.
 */
export class ReloadQueue {
  private readonly workers = new Map<string, ReloadWorker>();
  /** The caches that this instance has queued jobs for. */
  private readonly used = new Set<string>();

  constructor(
    private readonly engine: Engine,
    private readonly settings: QueueSettings,
  ) {}

  /** Takes the jobs of a reader's cache from now on. */
  serve(reader: Reader): void {
    const { name } = reader.cache;
    if (!this.workers.has(name))
      this.workers.set(name, new ReloadWorker(this.engine, reader, this.settings));
  }

  /** Queues a reload of each key among `targets`. Never rejects. */
  async add(targets: readonly Target[], scope: string | undefined): Promise<void> {
    await Promise.all(targets.map(async ({ key }) => key && this.addKey(key, scope)));
  }

  /** Works off the waiting jobs for a bounded time. Those that remain stay in the store. */
  async stop(): Promise<void> {
    const workers = [...this.workers.values()];
    // The message that announces the last job may still be on its way.
    for (const name of this.used) this.workers.get(name)?.wake();
    const drained = Promise.all(workers.map((worker) => worker.drain()));
    await waitAtMost(this.engine.clock, this.settings.drainMs, drained);
    for (const worker of workers) worker.stop();
  }

  private async addKey(key: NonNullable<Target['key']>, scope: string | undefined): Promise<void> {
    const { engine, settings } = this;
    const report = (message: string, error?: unknown): void =>
      engine.monitor.emit({ type: 'problem', source: 'queue', cache: key.name, message, error });
    this.used.add(key.name);
    try {
      const payload = encodeReload(engine.cache(key.name), { key: key.value, scope });
      if (await engine.store.jobs.push(key.cache, jobId(key.id, scope), payload, settings.maxJobs))
        return;
      report(
        `The reload queue of "${key.name}" is full, so keys are loaded when they are next read`,
      );
    } catch (error) {
      if (error instanceof CacheUnavailableError) return;
      report(`A key of "${key.name}" could not be queued for a reload`, error);
    }
  }
}
