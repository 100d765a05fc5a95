import type { Clock } from '../clock.js';
import { LockTimeoutError } from '../errors.js';
import { Line } from './line.js';
import type { LockTerms, Taken } from './lock-taker.js';

/**
 * The time for which a call, or a transaction, has a lock. Calls inside it borrow the lock, one at
 * a time, so that they neither wait for their own caller nor run beside each other.
 */
export class Tenure {
  open = true;
  private readonly line: Line;

  /** Without `taken`, the first borrower takes the lock. */
  constructor(
    readonly resource: string,
    clock: Clock,
    private taken?: Taken,
  ) {
    this.line = new Line(clock);
  }

  /** Waits for the caller's turn. A lock that was lost is not lent. */
  async lend({ waitMs, signal }: LockTerms, take: () => Promise<Taken>): Promise<Taken> {
    if (!(await this.line.enter(waitMs, signal))) {
      signal?.throwIfAborted();
      throw new LockTimeoutError(this.resource, waitMs);
    }
    const release = (): Promise<void> => {
      this.line.leave();
      return this.releaseIfUnused();
    };
    try {
      const { lease } = (this.taken ??= await take());
      lease.context.signal.throwIfAborted();
      return { lease, release };
    } catch (error) {
      await release();
      throw error;
    }
  }

  /** Borrowers that nobody awaited keep the lock until they have ended too. Never rejects. */
  end(): Promise<void> {
    this.open = false;
    return this.releaseIfUnused();
  }

  private async releaseIfUnused(): Promise<void> {
    if (!this.open && this.line.empty) await this.taken?.release();
  }
}
