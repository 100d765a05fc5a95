import {
  DEAD_LETTER_MS,
  type Job,
  type JobOutcome,
  type Jobs,
  jobsTopic,
  MAX_DEAD_LETTERS,
  UNSERVED_QUEUE_MS,
} from '../features.js';
import type { Keyspace, Table } from './keyspace.js';
import type { MemoryBus } from './memory-bus.js';

interface StoredJob {
  payload: Buffer;
  failures: number;
  /** Set while a worker runs it. */
  claim?: string;
  /** It was pushed while it ran. */
  again?: boolean;
}

interface Queue {
  jobs: Map<string, StoredJob>;
  waiting: Set<string>;
  /** A new iterator would step over the holes that every taken job has left. */
  oldest: Iterator<string, undefined>;
  /** Jobs that run or await a retry, and when they go back to waiting. */
  due: Map<string, number>;
}

/** The reload queues of the embedded store. */
export class MemoryJobs implements Jobs {
  private readonly queues: Table<Queue>;
  /** Only their number, since nothing outside the process could read them. */
  private readonly deadLetters: Table<number>;

  constructor(
    private readonly keyspace: Keyspace,
    private readonly bus: MemoryBus,
  ) {
    this.queues = keyspace.table('queue');
    this.deadLetters = keyspace.table('dead');
  }

  push(cache: string, id: string, payload: Buffer, maxJobs: number): Promise<boolean> {
    const { jobs, waiting } = this.queue(cache);
    const job = jobs.get(id);
    if (job) {
      job.again = job.claim !== undefined;
      return Promise.resolve(true);
    }
    if (jobs.size >= maxJobs) return Promise.resolve(false);
    jobs.set(id, { payload, failures: 0 });
    if (waiting.add(id).size === 1) {
      this.queues.expire(cache, UNSERVED_QUEUE_MS);
      this.bus.wake(jobsTopic(cache));
    }
    return Promise.resolve(true);
  }

  take(cache: string, holdMs: number): Promise<Job | { dueInMs: number | undefined }> {
    const { jobs, waiting, oldest, due } = this.queue(cache);
    this.queues.expire(cache, UNSERVED_QUEUE_MS);
    const now = this.keyspace.now();
    let dueInMs: number | undefined;
    for (const [id, dueAt] of due) {
      if (dueAt > now) dueInMs = Math.min(dueInMs ?? Infinity, dueAt - now);
      else if (due.delete(id)) waiting.add(id);
    }
    const id = waiting.size > 0 ? oldest.next().value : undefined;
    const job = id === undefined ? undefined : jobs.get(id);
    if (id === undefined || !job) return Promise.resolve({ dueInMs });
    waiting.delete(id);
    due.set(id, now + holdMs);
    if (job.claim !== undefined) job.failures++;
    job.claim = this.keyspace.mint();
    job.again = false;
    return Promise.resolve({ id, payload: job.payload, failures: job.failures, claim: job.claim });
  }

  renew(cache: string, { id, claim }: Job, holdMs: number): Promise<void> {
    const { jobs, due } = this.queue(cache);
    if (jobs.get(id)?.claim === claim && due.has(id)) due.set(id, this.keyspace.now() + holdMs);
    return Promise.resolve();
  }

  finish(cache: string, { id, claim }: Job, outcome: JobOutcome): Promise<void> {
    const { jobs, waiting, due } = this.queue(cache);
    const job = jobs.get(id);
    if (job?.claim !== claim || !due.delete(id)) return Promise.resolve();
    job.claim = undefined;
    if ('retryInMs' in outcome) {
      if (outcome.status === 'failed') job.failures++;
      due.set(id, this.keyspace.now() + outcome.retryInMs);
      return Promise.resolve();
    }
    if (outcome.status === 'dead') {
      const count = Math.min((this.deadLetters.get(cache) ?? 0) + 1, MAX_DEAD_LETTERS);
      this.deadLetters.set(cache, count, DEAD_LETTER_MS);
    }
    job.failures = 0;
    if (job.again) waiting.add(id);
    else jobs.delete(id);
    return Promise.resolve();
  }

  inspect(cache: string): Promise<{ depth: number; deadLetters: number }> {
    const depth = this.queues.get(cache)?.jobs.size ?? 0;
    return Promise.resolve({ depth, deadLetters: this.deadLetters.get(cache) ?? 0 });
  }

  private queue(cache: string): Queue {
    let queue = this.queues.get(cache);
    if (!queue) {
      const waiting = new Set<string>();
      queue = {
        jobs: new Map(),
        waiting,
        oldest: waiting.values(),
        due: new Map(),
      };
      this.queues.set(cache, queue, UNSERVED_QUEUE_MS);
    }
    return queue;
  }
}
