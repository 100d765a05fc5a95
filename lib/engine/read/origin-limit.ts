import type { Clock, Timer } from '../../clock.js';
import { OriginOverloadedError } from '../../errors.js';
import type { OriginSettings } from '../settings.js';

/**
 * Bounds the loads of one cache.
 *
 * A load that waits for another cached method is not using the origin, and the load that it waits
 * for may need its place. So such loads count against new callers, but not against nested ones.
 */
export class OriginLimit {
  running = 0;
  /** Running loads that are waiting for nested reads. */
  blocked = 0;
  readonly outer = new Set<Seat>();
  readonly nested = new Set<Seat>();

  constructor(
    readonly cache: string,
    public settings: OriginSettings,
    readonly clock: Clock,
  ) {}

  get queued(): number {
    return this.outer.size + this.nested.size;
  }

  hasRoom(nested: boolean): boolean {
    return this.running - (nested ? this.blocked : 0) < this.settings.concurrency;
  }

  admitWaiting(): void {
    if (this.queued === 0) return;
    for (const seat of this.nested) if (!seat.admitIfRoom()) break;
    for (const seat of this.outer) if (!seat.admitIfRoom()) break;
  }
}

/** One load's place within an `OriginLimit`. The keys of a batch share one. */
export class Seat {
  /** The entries that its method is, or will be, loading. */
  readonly entries = new Set<string>();
  /** How many calls of its method are running. */
  loading = 0;
  private nested: boolean;
  private users = 0;
  private held = false;
  private nestedReads = 0;
  private onBlocked: (() => void) | undefined;
  private waiting: { admitted: Promise<void>; admit(): void; timer: Timer } | undefined;

  /** `parent` is the seat of the load that made this read, if one did. */
  constructor(
    readonly limit: OriginLimit,
    private readonly parent: Seat | undefined,
  ) {
    this.nested = parent !== undefined;
  }

  /** Gives a promise only if there is a wait. Each call needs its `leave`, also if it fails. */
  take(): Promise<void> | undefined {
    this.users++;
    if (this.held || this.waiting) return this.waiting?.admitted;
    return this.admitIfRoom() ? undefined : this.enqueue();
  }

  leave(): void {
    if (--this.users > 0 || !this.held) return;
    this.held = false;
    this.limit.running--;
    if (this.nestedReads > 0) this.limit.blocked--;
    this.limit.admitWaiting();
  }

  /** A running load has come to depend on this one, which therefore must not queue behind it. */
  promote(): void {
    this.nested = true;
    if (!this.limit.outer.delete(this)) return;
    this.limit.nested.add(this);
    this.limit.admitWaiting();
  }

  /** Notes that its method waits for `read`. */
  async blockOn<T>(read: Promise<T>): Promise<T> {
    this.onBlocked?.();
    if (this.nestedReads++ === 0 && this.held) {
      this.limit.blocked++;
      this.limit.admitWaiting();
    }
    try {
      return await read;
    } finally {
      if (--this.nestedReads === 0 && this.held) this.limit.blocked--;
    }
  }

  /** Resolves when its method waits for a nested read. Only the latest caller is told. */
  untilBlocked(): Promise<void> {
    if (this.nestedReads > 0) return Promise.resolve();
    return new Promise((resolve) => (this.onBlocked = resolve));
  }

  /** Whether this load, or one that waits for it, is the load of `entry`. */
  isLoading(entry: string): boolean {
    return (
      this.loading > 0 && (this.entries.has(entry) || (this.parent?.isLoading(entry) ?? false))
    );
  }

  admitIfRoom(): boolean {
    if (!this.limit.hasRoom(this.nested)) return false;
    this.held = true;
    this.limit.running++;
    if (this.nestedReads > 0) this.limit.blocked++;
    this.waiting?.admit();
    this.stopWaiting();
    return true;
  }

  private enqueue(): Promise<void> {
    const { cache, settings, clock, outer, nested } = this.limit;
    if (!this.nested && outer.size >= settings.queue) {
      return Promise.reject(new OriginOverloadedError(cache, 'queue'));
    }
    let admit!: () => void;
    let refuse!: (error: Error) => void;
    const admitted = new Promise<void>((resolve, reject) => {
      admit = resolve;
      refuse = reject;
    });
    const timer = clock.after(settings.waitMs, () => {
      this.stopWaiting();
      refuse(new OriginOverloadedError(cache, 'wait'));
    });
    this.waiting = { admitted, admit, timer };
    (this.nested ? nested : outer).add(this);
    return admitted;
  }

  private stopWaiting(): void {
    if (!this.waiting) return;
    this.waiting.timer.cancel();
    this.waiting = undefined;
    if (!this.limit.outer.delete(this)) this.limit.nested.delete(this);
  }
}
