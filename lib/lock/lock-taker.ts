import { backOff, sleep } from '../clock.js';
import { keyId } from '../codec/key.js';
import type { Engine } from '../engine/engine.js';
import { CacheUnavailableError, LockTimeoutError } from '../errors.js';
import { lockTopic } from '../store/features.js';
import { Lease } from './lease.js';
import { Line } from './line.js';

const POLL_MS = { first: 20, longest: 250 };
/** An outage that lasts longer than this is not waited out. */
const OUTAGE_PATIENCE_MS = 2000;
/** Callers here would always be first after a release. So now and then they let others go. */
const FAIRNESS_MS = { hold: 50, pause: 3 };

/** How long a caller waits for a lock, and how long it outlives a holder that dies. */
export interface LockTerms {
  waitMs: number;
  leaseMs: number;
  /** Ends the wait early. */
  signal?: AbortSignal;
  /** It only picks the instance that does a chore. Losing is normal, so it is not reported. */
  election?: boolean;
}

/** A lock, and how to pass it on. */
export interface Taken {
  lease: Lease;
  release(): Promise<void>;
}

interface Queue {
  line: Line;
  pausedAt: number;
  outage?: { since: number; error: CacheUnavailableError };
}

/** Waits for locks. Of the callers in this process, only the first in line asks the store. */
export class LockTaker {
  private readonly queues = new Map<string, Queue>();

  constructor(private readonly engine: Engine) {}

  async take(resource: string, terms: LockTerms): Promise<Taken> {
    const { clock, monitor } = this.engine;
    const startedAt = clock.now();
    const queue = this.queues.get(resource) ?? { line: new Line(clock), pausedAt: startedAt };
    this.queues.set(resource, queue);
    const leave = (): void => {
      queue.line.leave();
      if (queue.line.empty) this.queues.delete(resource);
    };

    const first = await queue.line.enter(terms.waitMs, terms.signal);
    let lease: Lease | undefined;
    try {
      if (first) lease = await this.acquire(resource, queue, terms, startedAt + terms.waitMs);
    } finally {
      if (first && !lease) leave();
      const waitedMs = clock.now() - startedAt;
      if (!terms.election) monitor.emit({ type: 'lock', resource, waitedMs, acquired: !!lease });
    }
    if (lease) return { lease, release: () => lease.release().then(leave) };
    terms.signal?.throwIfAborted();
    throw queue.outage?.error ?? new LockTimeoutError(resource, terms.waitMs);
  }

  private async acquire(
    resource: string,
    queue: Queue,
    { leaseMs, signal }: LockTerms,
    giveUpAt: number,
  ): Promise<Lease | undefined> {
    const { store, clock, wakeups } = this.engine;
    const id = keyId(resource);
    if (clock.now() - queue.pausedAt > FAIRNESS_MS.hold) {
      await sleep(clock, FAIRNESS_MS.pause);
      queue.pausedAt = clock.now();
    }
    for (let polls = 0; !signal?.aborted; polls++) {
      const askedAt = clock.now();
      // A release can be announced before the refusal arrives.
      let freed = false as boolean;
      const listening = wakeups.on(lockTopic(id), () => (freed = true));
      try {
        const lock = await store.locks.acquire(id, leaseMs);
        const lease = lock && Lease.of(resource, lock, leaseMs, askedAt, this.engine);
        queue.outage = undefined;
        if (lease) return lease;
      } catch (error) {
        if (!(error instanceof CacheUnavailableError)) throw error;
        queue.outage = { since: queue.outage?.since ?? askedAt, error };
        if (clock.now() - queue.outage.since > OUTAGE_PATIENCE_MS) break;
      } finally {
        listening.cancel();
      }
      const leftMs = giveUpAt - clock.now();
      if (leftMs <= 0) break;
      const pollMs = Math.min(backOff(polls, POLL_MS.first, POLL_MS.longest), leftMs);
      if (!freed) await wakeups.wait(lockTopic(id), pollMs);
      queue.pausedAt = clock.now();
    }
    return undefined;
  }
}
