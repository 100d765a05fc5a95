import { backOff, type Clock, type Timer } from '../../clock.js';
import { ROOT_GUARD } from '../../store/address.js';
import type { Background } from '../background.js';
import type { Monitor } from '../monitor.js';
import type { Watches } from '../watches.js';
import type { Fence } from './fence.js';
import { MAX_TARGETS, type Target } from './target.js';

const RETRY_MS = { first: 50, longest: 500 };

interface Debt {
  target: Target;
  /** When the longest `settle` of its writes ends. */
  settledAt: number;
  /** The fence that could not be lowered. */
  fence: Fence | undefined;
}

/** What compensation works with. */
export interface CompensationParts {
  clock: Clock;
  watches: Watches;
  background: Background;
  monitor: Monitor;
  invalidate(targets: readonly Target[], settleMs: number): Promise<void>;
}

/**
 * Invalidations that could not reach the store. They are merged and retried until they do, and
 * meanwhile this instance does not use the entries that they touch.
 */
export class Compensation {
  private readonly debts = new Map<string, Debt>();
  /** Guards of writes that are running without a fence, and how many each has. */
  private readonly unfenced = new Map<string, number>();
  private attempts = 0;
  private retry: Timer | undefined;
  private paying: Promise<void> | undefined;
  private stopped = false;

  constructor(private readonly parts: CompensationParts) {}

  get size(): number {
    return this.debts.size;
  }

  /** Whether the store may hold an outdated value for something with these guards. */
  covers(subject: { readonly guards: readonly string[] }): boolean {
    if (this.debts.size === 0 && this.unfenced.size === 0) return false;
    return subject.guards.some((guard) => this.debts.has(guard) || this.unfenced.has(guard));
  }

  /** Covers a write that runs without a fence. Gives the function to call when it has run. */
  cover(targets: readonly Target[], settleMs: number): () => void {
    const guards = targets.map(({ guard }) => guard);
    for (const guard of guards) this.unfenced.set(guard, (this.unfenced.get(guard) ?? 0) + 1);
    this.parts.watches.invalidate(guards);
    return () => {
      this.owe(targets, settleMs);
      for (const guard of guards) {
        const left = (this.unfenced.get(guard) ?? 0) - 1;
        if (left > 0) this.unfenced.set(guard, left);
        else this.unfenced.delete(guard);
      }
    };
  }

  owe(targets: readonly Target[], settleMs: number, fence?: Fence): void {
    const settledAt = this.parts.clock.now() + settleMs;
    const everything = this.debts.has(ROOT_GUARD);
    for (const target of everything ? [{ guard: ROOT_GUARD }] : targets) {
      this.add({ target, settledAt, fence });
    }
    if (this.debts.size > MAX_TARGETS) this.overflow();
    this.parts.watches.invalidate(targets.map(({ guard }) => guard));
    this.schedule();
  }

  /** Makes a last attempt, and reports what is still owed. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.retry?.cancel();
    await this.paying;
    if (this.debts.size > 0) await this.pay();
    if (this.debts.size === 0) return;
    this.report(
      `${this.debts.size} invalidations never reached Redis; their entries can be stale until they expire`,
    );
  }

  private add(debt: Debt): void {
    const earlier = this.debts.get(debt.target.guard);
    this.debts.set(debt.target.guard, {
      target: earlier?.target.forgetVersion ? earlier.target : debt.target,
      settledAt: Math.max(debt.settledAt, earlier?.settledAt ?? -Infinity),
      fence: debt.fence ?? earlier?.fence,
    });
  }

  /** Dropping everything is the one way to stay bounded and forget nothing. */
  private overflow(): void {
    const settledAt = latest([...this.debts.values()]);
    this.debts.clear();
    this.add({ target: { guard: ROOT_GUARD }, settledAt, fence: undefined });
    this.parts.watches.invalidate([ROOT_GUARD]);
    this.report(
      `More than ${MAX_TARGETS} invalidations are waiting for Redis; the whole cache will be dropped`,
    );
  }

  private schedule(): void {
    if (this.retry || this.stopped) return;
    const { clock, background } = this.parts;
    this.retry = clock.background(
      backOff(this.attempts++, RETRY_MS.first, RETRY_MS.longest),
      () => {
        void background.start(async () => {
          await (this.paying = this.pay());
          this.retry = undefined;
          if (this.debts.size > 0) this.schedule();
        });
      },
    );
  }

  private async pay(): Promise<void> {
    const debts = [...this.debts.values()];
    const settleMs = Math.max(Math.ceil(latest(debts) - this.parts.clock.now()), 0);
    try {
      await this.parts.invalidate(
        debts.map(({ target }) => target),
        settleMs,
      );
    } catch {
      // The store has reported its outage.
      return;
    }
    this.attempts = 0;
    const fences = new Set(debts.flatMap(({ fence }) => fence ?? []));
    await Promise.all([...fences].map((fence) => fence.clear()));
    for (const debt of debts) {
      // One that was owed again meanwhile is for a later write.
      if (this.debts.get(debt.target.guard) === debt) this.debts.delete(debt.target.guard);
    }
  }

  private report(message: string): void {
    this.parts.monitor.emit({ type: 'problem', source: 'compensation', message });
  }
}

function latest(debts: readonly Debt[]): number {
  return debts.reduce((time, { settledAt }) => Math.max(time, settledAt), -Infinity);
}
