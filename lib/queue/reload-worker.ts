import { backOff, every, type Timer } from '../clock.js';
import { bestEffort } from '../engine/best-effort.js';
import type { Engine } from '../engine/engine.js';
import type { Reader } from '../engine/read/reader.js';
import { type Job, type JobOutcome, jobsTopic } from '../store/features.js';
import { plainCall } from './plain-call.js';
import { decodeReload } from './reload-job.js';

/** How soon another worker takes over the job of one that died. */
const HOLD_MS = 3000;
/** How often an idle worker looks, in case the message that should wake it was lost. */
const IDLE_POLL_MS = 5000;
const RETRY_MS = { first: 200, longest: 30_000, postponed: 250 };

/** The bounds of the reload queues. */
export interface QueueSettings {
  maxJobs: number;
  attempts: number;
  concurrency: number;
  drainMs: number;
}

/** Takes the reload jobs of one cache whose reader is in this app. */
export class ReloadWorker {
  private readonly running = new Set<Promise<void>>();
  private readonly subscription: Timer;
  private poll: Timer | undefined;
  private loops = 0;
  private wakeups = 0;
  private stopped = false;

  constructor(
    private readonly engine: Engine,
    private readonly reader: Reader,
    private readonly settings: QueueSettings,
  ) {
    this.subscription = engine.wakeups.on(jobsTopic(reader.cache.id), () => this.wake());
    this.wake();
  }

  /** Resolves when no job waits any more. */
  async drain(): Promise<void> {
    while (this.running.size > 0) await Promise.all(this.running);
  }

  stop(): void {
    this.stopped = true;
    this.subscription.cancel();
    this.poll?.cancel();
  }

  /** Looks for a job, unless `concurrency` of them are running. */
  wake(): void {
    this.wakeups++;
    if (this.stopped || this.loops >= this.settings.concurrency) return;
    this.loops++;
    const loop = this.engine.background
      .start(() => this.work())
      .then(() => {
        this.running.delete(loop);
      });
    this.running.add(loop);
  }

  private async work(): Promise<void> {
    const { store, clock } = this.engine;
    const { id } = this.reader.cache;
    while (!this.stopped) {
      const { wakeups } = this;
      const job = await store.jobs.take(id, HOLD_MS).catch(() => ({ dueInMs: HOLD_MS / 3 }));
      if ('dueInMs' in job) {
        if (this.wakeups !== wakeups) continue;
        this.loops--;
        this.poll?.cancel();
        this.poll = clock.background(Math.min(job.dueInMs ?? Infinity, IDLE_POLL_MS), () =>
          this.wake(),
        );
        return;
      }
      this.wake();
      const renewal = every(
        clock,
        HOLD_MS / 3,
        () => void bestEffort(store.jobs.renew(id, job, HOLD_MS)),
      );
      const outcome = await this.attempt(job);
      renewal.cancel();
      await bestEffort(store.jobs.finish(id, job, outcome));
    }
  }

  private async attempt(job: Job): Promise<JobOutcome> {
    const { attempts } = this.settings;
    try {
      if (job.failures >= attempts) throw new Error('Each worker that took the job died');
      const done = await this.reload(job);
      return done ? { status: 'done' } : { status: 'postponed', retryInMs: RETRY_MS.postponed };
    } catch (error) {
      if (job.failures + 1 < attempts) {
        return {
          status: 'failed',
          retryInMs: backOff(job.failures, RETRY_MS.first, RETRY_MS.longest),
        };
      }
      const cache = this.reader.cache.name;
      const message = `A reload of "${cache}" was given up after ${attempts} attempts`;
      this.engine.monitor.emit({ type: 'problem', source: 'queue', cache, message, error });
      return { status: 'dead', reason: error instanceof Error ? error.name : typeof error };
    }
  }

  /** False if a write or an outage is in the way. */
  private async reload({ payload }: Job): Promise<boolean> {
    const { background, monitor } = this.engine;
    const { cache, definition } = this.reader;
    const { key, scope } = decodeReload(cache, payload);
    const context = background.contextOf(definition.scope && scope, definition.enterScope);
    if (context) return context(() => this.load(key));
    const message = `"${cache.name}" is scoped, so it cannot be reloaded without \`enterScope\``;
    monitor.emit({ type: 'problem', source: 'scope', cache: cache.name, message });
    return true;
  }

  private async load(key: unknown): Promise<boolean> {
    const { reads, watches, monitor } = this.engine;
    const { acceptKey } = this.reader.definition;
    const call = plainCall(this.reader, key, monitor);
    if (!call || (acceptKey && !acceptKey(key, call.invocation))) return true;
    const watch = watches.watch(call.guards);
    try {
      const { result, snapshot, outcome } = await reads.refresh(call, -Infinity);
      if (result?.failed && !snapshot) throw result.error;
      // Where one write has spoilt the load, more tend to follow: a pause lets their jobs merge.
      return watch.intact && outcome !== 'fenced' && outcome !== 'unavailable';
    } finally {
      watch.release();
    }
  }
}
