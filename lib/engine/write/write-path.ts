import { CacheUnavailableError } from '../../errors.js';
import type { Intent } from '../../store/bus.js';
import type { Offer } from '../../store/guards.js';
import type { Ambient } from '../ambient.js';
import type { Monitor } from '../monitor.js';
import { type Result, settle, unwrap } from '../read/answer.js';
import type { WritePolicy } from '../settings.js';
import type { Compensation } from './compensation.js';
import { Fence, type FenceParts, type Lowered, type Offering } from './fence.js';
import { type HeldIntents, holdIntents } from './intents.js';
import { distinct, type Target } from './target.js';
import { WriteScope } from './write-scope.js';

/** How often an invalidation is repeated because its own fence was lost. */
const MAX_ROUNDS = 3;

/** The part of a write that stores its result. */
export interface Put extends Offering {
  /** Called under the fence, before the method. Gives what makes the offer from the result. */
  prepare(): Promise<(value: unknown) => Offer | undefined>;
}

/** All that one write does to the cache. */
export interface Plan {
  targets: readonly Target[];
  policy: WritePolicy;
  /** Targets that only the result tells, and the guards to invalidate if it never does. */
  late?: { targetsOf(value: unknown): readonly Target[]; otherwise: readonly string[] };
  put?: Put;
  /** Called once the targets can be cached again. It must not reject. */
  afterwards?(targets: readonly Target[]): Promise<void>;
}

/** What the write path works with. */
export interface WritePathParts extends FenceParts {
  compensation: Compensation;
  scopes: Ambient<WriteScope>;
  monitor: Monitor;
}

/** Some targets that are kept out of the cache, by a fence or else by compensation. */
interface Hold {
  fence?: Fence;
  /** Never rejects. True if the offer was accepted. */
  release(offer?: Offer): Promise<boolean>;
}

const NOTHING_HELD: Hold = { release: () => Promise.resolve(false) };

/** Every write: fence and delete, run the method, wait for the other instances, delete again. */
export class WritePath {
  constructor(private readonly parts: WritePathParts) {}

  /** Runs `method` as a write. `stored` says whether its put was accepted. */
  write(plan: Plan, method: () => unknown): Promise<{ value: unknown; stored: boolean }> {
    return this.parts.monitor.trace('write', plan.targets[0]?.key?.name, () =>
      this.run(plan, method),
    );
  }

  /** Runs a transaction. The fences of the writes inside it stay up until it has ended. */
  async scope<T>(work: () => T): Promise<Awaited<T>> {
    const { scopes } = this.parts;
    const scope = scopes.current?.open ? scopes.current : new WriteScope();
    scope.enter();
    try {
      return await scopes.run(scope, work);
    } finally {
      await scope.leave();
    }
  }

  /** A write with no method, outside any scope. It rejects unless every step was confirmed. */
  drop(targets: readonly Target[], settleMs: number): Promise<void> {
    const { monitor } = this.parts;
    return monitor.trace('write', targets[0]?.key?.name, async () => {
      const { lost } = await this.fenceOnce(targets, settleMs);
      monitor.emit({ type: 'write', targets: targets.length, fenceLost: lost });
      if (lost) await this.invalidate(targets, settleMs);
    });
  }

  /** Like `drop`, but it repairs an earlier write, and so is not reported as another. */
  async invalidate(targets: readonly Target[], settleMs: number): Promise<void> {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      if (!(await this.fenceOnce(targets, settleMs)).lost) return;
    }
    throw new CacheUnavailableError(new Error('Redis keeps losing write fences'));
  }

  /** Stands in for a writer that died before it could say which keys it wrote. */
  async takeOver(intent: Intent): Promise<void> {
    await this.invalidate([{ guard: intent.guard }], 0);
    await this.parts.store.bus.finishIntent(intent);
  }

  private async run(
    plan: Plan,
    method: () => unknown,
  ): Promise<{ value: unknown; stored: boolean }> {
    const { policy, late } = plan;
    const scope = this.parts.scopes.current;
    // A transaction may yet roll back, so a put inside one only invalidates.
    const put = scope?.open ? undefined : plan.put;
    const targets = distinct(plan.targets);

    const hold = await this.hold(targets, policy, put);
    if (!hold) return { value: undefined, stored: false };
    let intents: HeldIntents | undefined;
    let offerOf: ((value: unknown) => Offer | undefined) | undefined;
    try {
      intents = late && (await this.intend(late.otherwise, policy));
      offerOf = hold.fence && (await put?.prepare());
    } catch (error) {
      intents?.abandon();
      void hold.release();
      throw error;
    }

    const result = await settle(method);

    const offer = result.failed ? undefined : offerOf?.(result.value);
    const lateTargets = late ? this.lateTargets(late, result) : [];
    // The write has happened, so from here on an outage cannot refuse it.
    const lateHold =
      late && (await this.hold(lateTargets, { ...policy, whenUnavailable: 'proceed' }));
    const end = async (): Promise<boolean> => {
      const [stored] = await Promise.all([hold.release(offer), lateHold?.release()]);
      if (lateHold?.fence || lateTargets.length === 0) await intents?.finish();
      else intents?.abandon();
      await plan.afterwards?.(late ? [...targets, ...lateTargets] : targets);
      return stored;
    };

    await Promise.all([hold.fence?.acknowledged(), lateHold?.fence?.acknowledged()]);
    if (!scope?.open) return { stored: await end(), value: unwrap(result) };
    scope.defer(end);
    return { stored: false, value: unwrap(result) };
  }

  private async fenceOnce(targets: readonly Target[], settleMs: number): Promise<Lowered> {
    const policy: WritePolicy = { whenUnavailable: 'reject', consistency: 'strong', settleMs };
    const fence = new Fence(this.parts, targets, policy);
    await fence.raise();
    return fence.lower();
  }

  /** Gives `undefined` if a put is already outranked. */
  private async hold(
    targets: readonly Target[],
    policy: WritePolicy,
    offering?: Offering,
  ): Promise<Hold | undefined> {
    if (targets.length === 0) return NOTHING_HELD;
    const fence = new Fence(this.parts, targets, policy, offering);
    try {
      if (!(await fence.raise())) return undefined;
      return { fence, release: (offer) => this.lower(fence, policy, offer) };
    } catch (error) {
      if (policy.whenUnavailable === 'reject') throw error;
      const owe = this.parts.compensation.cover(targets, policy.settleMs);
      return {
        release: (): Promise<boolean> => {
          owe();
          return Promise.resolve(false);
        },
      };
    }
  }

  private async lower(fence: Fence, { settleMs }: WritePolicy, offer?: Offer): Promise<boolean> {
    const { monitor, compensation } = this.parts;
    try {
      const { lost, accepted } = await fence.lower(offer);
      monitor.emit({ type: 'write', targets: fence.targets.length, fenceLost: lost });
      if (lost) await this.invalidate(fence.targets, settleMs);
      return accepted && !lost;
    } catch {
      compensation.owe(fence.targets, settleMs, fence);
      return false;
    }
  }

  private async intend(
    guards: readonly string[],
    policy: WritePolicy,
  ): Promise<HeldIntents | undefined> {
    const { store, clock, settings } = this.parts;
    try {
      return await holdIntents(store.bus, clock, guards, settings.fenceMs);
    } catch (error) {
      if (policy.whenUnavailable === 'reject') throw error;
      return undefined;
    }
  }

  /** A method that failed half-way may have written anything that it could have. */
  private lateTargets(late: NonNullable<Plan['late']>, result: Result): readonly Target[] {
    const { settings, monitor } = this.parts;
    if (result.failed ? settings.meansRefused(result.error) : result.value === null) return [];
    try {
      if (!result.failed) return distinct(late.targetsOf(result.value));
    } catch (error) {
      const message =
        "A write's result did not tell its keys or tags, so all that it may touch is dropped";
      monitor.emit({ type: 'problem', source: 'callback', message, error });
    }
    return late.otherwise.map((guard) => ({ guard }));
  }
}
