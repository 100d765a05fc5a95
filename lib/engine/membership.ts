import { randomBytes } from 'node:crypto';
import { backOff, type Clock, type Timer } from '../clock.js';
import type {
  Bus,
  BusListener,
  Intent,
  Invalidation,
  Position,
  Publication,
  Subscription,
} from '../store/bus.js';
import { Acknowledgements } from './acknowledgements.js';
import { bestEffort } from './best-effort.js';
import type { EngineSettings } from './settings.js';
import type { Wakeups } from './wakeups.js';
import type { Watches } from './watches.js';

const RENEWALS_PER_LEASE = 4;
const RETRY_MS = 100;

/** What membership works with. */
export interface MembershipParts {
  bus: Bus;
  clock: Clock;
  watches: Watches;
  wakeups: Wakeups;
  settings: EngineSettings;
  onAbandoned(intent: Intent): void;
}

/**
 * This instance's right to answer from memory. It lasts while a lease does, and a writer waits
 * for each member either to apply its invalidation or to run out that lease.
 */
export class Membership implements BusListener {
  readonly instance = randomBytes(9).toString('base64url');
  /** Until when, on the monotonic clock, this instance has missed no finished write. */
  trustedUntil = -Infinity;
  readonly acknowledgements: Acknowledgements;

  private readonly writersToAnswer = new Set<string>();
  private subscription: Subscription | undefined;
  /** Every invalidation up to here has been applied, or made moot by an emptying. */
  private applied: Position = { epoch: '', sequence: 0 };
  /** A renewal that counts once `applied` has reached it. */
  private pending: { sequence: number; until: number } | undefined;
  private timer: Timer | undefined;
  private stopped = false;

  constructor(private readonly parts: MembershipParts) {
    this.acknowledgements = new Acknowledgements(this.instance, parts.clock);
  }

  get trusted(): boolean {
    return this.parts.clock.now() < this.trustedUntil;
  }

  /** Makes a first attempt to join, and keeps trying and renewing until `stop`. */
  async start(): Promise<void> {
    let delayMs = this.parts.settings.membershipMs / RENEWALS_PER_LEASE;
    try {
      await this.renew();
    } catch {
      // The store has reported the outage.
      delayMs = backOff(0, RETRY_MS, RETRY_MS);
    }
    if (this.stopped) this.lost();
    else this.timer = this.parts.clock.background(delayMs, () => void this.start());
  }

  async stop(): Promise<void> {
    this.stopped = true;
    this.timer?.cancel();
    this.distrust();
    await bestEffort(this.parts.bus.leave(this.instance));
    this.lost();
  }

  /** Invalidates here at once, and tells the other instances. */
  broadcast(guards: readonly string[]): Promise<Publication> {
    const { bus, watches, settings } = this.parts;
    watches.invalidate(guards);
    return bus.publish(this.instance, guards, settings.membershipMs);
  }

  /** Where the stream of invalidations is now. Asking does not extend this instance's lease. */
  async head(): Promise<Position> {
    const renewal = await this.parts.bus.renew(
      this.instance,
      this.parts.settings.membershipMs,
      false,
    );
    for (const intent of renewal.abandoned) this.parts.onAbandoned(intent);
    return renewal;
  }

  hasApplied({ epoch, sequence }: Position): boolean {
    return epoch === this.applied.epoch && sequence <= this.applied.sequence;
  }

  invalidated({ epoch, sequence, sender, guards }: Invalidation): void {
    if (epoch !== this.applied.epoch || sequence > this.applied.sequence + 1) {
      this.restartAt({ epoch, sequence });
    } else if (sequence > this.applied.sequence) {
      if (sender !== this.instance) this.parts.watches.invalidate(guards);
      this.applied = { epoch, sequence };
      this.countRenewal();
    }
    if (sender !== this.instance && this.parts.settings.reads) this.answer(sender);
  }

  acknowledged(member: string, position: Position): void {
    this.acknowledgements.record(member, position);
  }

  woken(topic: string): void {
    this.parts.wakeups.wake(topic);
  }

  lost(): void {
    this.subscription?.close();
    this.subscription = undefined;
    this.distrust();
  }

  private async renew(): Promise<void> {
    const { bus, clock, settings } = this.parts;
    if (this.pending) {
      // Renewing while behind would let a deaf member delay writers for ever.
      if (clock.now() < this.pending.until) return;
      this.lost();
    }
    if (!this.subscription) {
      this.subscription = await bus.listen(this.instance, this);
      this.restartAt({ epoch: '', sequence: 0 });
    }
    if (this.stopped) return;
    const { subscription } = this;
    const until = clock.now() + settings.membershipMs;
    const renewal = await bus.renew(this.instance, settings.membershipMs, settings.reads);
    if (this.subscription !== subscription) return;
    if (renewal.epoch !== this.applied.epoch) this.restartAt(renewal);
    this.pending = { sequence: renewal.sequence, until };
    this.countRenewal();
    for (const intent of renewal.abandoned) this.parts.onAbandoned(intent);
  }

  private countRenewal(): void {
    if (!this.pending || this.applied.sequence < this.pending.sequence) return;
    if (this.parts.settings.reads && !this.stopped) this.trustedUntil = this.pending.until;
    this.pending = undefined;
  }

  /** With nothing left in memory, whatever came before `position` cannot matter. */
  private restartAt({ epoch, sequence }: Position): void {
    this.distrust();
    this.parts.watches.empty();
    this.applied = { epoch, sequence };
  }

  private distrust(): void {
    this.trustedUntil = -Infinity;
    this.pending = undefined;
  }

  /** Messages that arrive together get one acknowledgement for each writer. */
  private answer(writer: string): void {
    const scheduled = this.writersToAnswer.size > 0;
    this.writersToAnswer.add(writer);
    if (scheduled) return;
    queueMicrotask(() => {
      for (const each of this.writersToAnswer) {
        void bestEffort(this.parts.bus.acknowledge(each, this.instance, this.applied));
      }
      this.writersToAnswer.clear();
    });
  }
}
