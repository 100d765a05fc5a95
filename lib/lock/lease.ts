import type { Clock, Timer } from '../clock.js';
import { bestEffort } from '../engine/best-effort.js';
import type { Monitor } from '../engine/monitor.js';
import { CacheUnavailableError, LockLostError } from '../errors.js';
import type { HeldLock } from '../store/features.js';

/** Our clock and the store's may run at slightly different speeds. */
const TRUSTED_SHARE = 0.97;

/** What the work under a lock can know of it. */
export interface LockContext {
  /** Aborts, with a `LockLostError`, if the lock may have passed to someone else. */
  readonly signal: AbortSignal;
  /** A fencing token: higher than that of every earlier holder of this lock. */
  readonly token: number;
}

/** A lock that is held, and renewed until it is released. */
export class Lease {
  readonly context: LockContext;
  private released = false;
  private readonly lost = new AbortController();
  private renewal: Timer | undefined;
  private expiry: Timer | undefined;

  private constructor(
    private readonly resource: string,
    private readonly lock: HeldLock,
    private readonly leaseMs: number,
    askedAt: number,
    private readonly clock: Clock,
    private readonly monitor: Monitor,
  ) {
    this.context = { signal: this.lost.signal, token: lock.token };
    this.grantedAt(askedAt);
  }

  /**
   * The lease counts from `askedAt`, when the command that took the lock was sent.
   *
   * @throws CacheUnavailableError if it ran out while the answer was on its way.
   */
  static of(
    resource: string,
    lock: HeldLock,
    leaseMs: number,
    askedAt: number,
    { clock, monitor }: { clock: Clock; monitor: Monitor },
  ): Lease {
    if (clock.now() < askedAt + leaseMs * TRUSTED_SHARE) {
      return new Lease(resource, lock, leaseMs, askedAt, clock, monitor);
    }
    void bestEffort(lock.release());
    throw new CacheUnavailableError(new Error('A lock was granted only after its lease'));
  }

  /** Never rejects: a lock that cannot be released runs out by itself. */
  async release(): Promise<void> {
    this.released = true;
    this.stopTimers();
    await bestEffort(this.lock.release());
  }

  private grantedAt(askedAt: number): void {
    this.expiry?.cancel();
    const leftMs = askedAt + this.leaseMs * TRUSTED_SHARE - this.clock.now();
    this.expiry = this.clock.background(leftMs, () => this.lose());
    this.renewIn(askedAt + this.leaseMs / 3 - this.clock.now());
  }

  private renewIn(ms: number): void {
    this.renewal = this.clock.background(ms, () => void this.renew());
  }

  private async renew(): Promise<void> {
    const askedAt = this.clock.now();
    const extended = await this.lock.extend(this.leaseMs).catch(() => undefined);
    if (this.released || this.lost.signal.aborted) return;
    if (extended === undefined) this.renewIn(this.leaseMs / 10);
    else if (extended) this.grantedAt(askedAt);
    else this.lose();
  }

  private lose(): void {
    const error = new LockLostError(this.resource);
    this.stopTimers();
    this.monitor.emit({ type: 'problem', source: 'lock', message: error.message });
    this.lost.abort(error);
  }

  private stopTimers(): void {
    this.renewal?.cancel();
    this.expiry?.cancel();
  }
}
