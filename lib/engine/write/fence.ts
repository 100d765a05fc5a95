import { type Clock, every, type Timer } from '../../clock.js';
import type { Offer } from '../../store/guards.js';
import type { Store } from '../../store/store.js';
import { bestEffort } from '../best-effort.js';
import type { Membership } from '../membership.js';
import type { EngineSettings, WritePolicy } from '../settings.js';
import { SHARED_GUARDS, type Target } from './target.js';

/** What a fence works with. */
export interface FenceParts {
  store: Store;
  clock: Clock;
  membership: Membership;
  settings: EngineSettings;
}

/** A fence's part in a put. */
export interface Offering {
  guard: string;
  /** The offer's version, if it is known from the start. */
  version?: string;
}

/** What a fence found when it was lowered. */
export interface Lowered {
  /** It had gone too early, so readers may have cached the old state. */
  lost: boolean;
  accepted: boolean;
}

/** One writer's fence around some targets. While it stands, nothing that they guard is cached. */
export class Fence {
  private static count = 0;
  private readonly writer: string;
  private readonly ids = new Map<Target, string>();
  private heard: Promise<void> | undefined;
  private renewal: Timer | undefined;
  /** False if a renewal may have found the journal lost, and so hidden that loss from `lower`. */
  private journalKept = Promise.resolve(true);

  constructor(
    private readonly parts: FenceParts,
    readonly targets: readonly Target[],
    private readonly policy: WritePolicy,
    private readonly offering?: Offering,
  ) {
    this.writer = parts.membership.instance + (++Fence.count).toString(36);
  }

  /**
   * Deletes the targets in the store, fences them, and tells every instance. It gives false, having
   * done nothing, if an offer's version is already outranked.
   */
  async raise(): Promise<boolean> {
    const { clock, membership, settings } = this.parts;
    try {
      await allSettledOrThrow([
        ...this.targets.map((target) => this.begin(target)),
        ...this.addToFilters(settings.fenceMs),
      ]);
      if (this.ids.size < this.targets.length) return false;
      this.renewal = every(clock, settings.fenceMs / 3, () => this.renew());
      const publication = await membership.broadcast(this.targets.map(({ guard }) => guard));
      if (this.policy.consistency === 'strong') {
        this.heard = membership.acknowledgements.of(publication);
      }
      return true;
    } catch (error) {
      this.renewal?.cancel();
      void this.clear();
      throw error;
    }
  }

  /** Resolves when no instance can serve the targets from memory any more. */
  async acknowledged(): Promise<void> {
    await this.heard;
  }

  /** Deletes the targets again, and lets them be cached. */
  async lower(offer?: Offer): Promise<Lowered> {
    // Any earlier, a load could take an old row from some instance's memory and store what it makes
    // of it under a tag's new token.
    await this.heard;
    this.renewal?.cancel();
    const { settleMs } = this.policy;
    const ends = [...this.ids].map(([{ guard, forgetVersion }, id]) =>
      this.parts.store.guards.end(guard, id, {
        settleMs,
        forgetVersion,
        offer: guard === this.offering?.guard ? offer : undefined,
      }),
    );
    // A warm-up that began while the journal was lost does not know of this write.
    const [ended, ...kept] = await Promise.all([
      Promise.all(ends),
      this.journalKept,
      ...this.addToFilters(settleMs),
    ]);
    const lost = ended.includes('lost') || kept.includes(false);
    return { lost, accepted: ended.includes('accepted') };
  }

  /** Takes down what stands of a fence that is no longer needed, rather than let it run out. */
  async clear(): Promise<void> {
    const { guards } = this.parts.store;
    await Promise.all(
      [...this.ids].map(([{ guard }, id]) => bestEffort(guards.end(guard, id, {}))),
    );
  }

  private async begin(target: Target): Promise<void> {
    const { guards } = this.parts.store;
    const { fenceMs } = this.parts.settings;
    const offering = target.guard === this.offering?.guard ? this.offering : undefined;
    const id = await (offering?.version === undefined
      ? guards.begin(target.guard, fenceMs, offering !== undefined)
      : guards.beginUnlessOlder(target.guard, fenceMs, offering.version));
    if (id !== undefined) this.ids.set(target, id);
  }

  private renew(): void {
    const { store, settings } = this.parts;
    for (const [{ guard }, id] of this.ids) {
      void bestEffort(store.guards.renew(guard, id, settings.fenceMs));
    }
    this.journalKept = Promise.all([this.journalKept, ...this.addToFilters(settings.fenceMs)]).then(
      (kept) => !kept.includes(false),
      () => false,
    );
  }

  /** Any write may create its row, and only the store knows whether the cache has a Bloom filter. */
  private addToFilters(holdMs: number): Promise<boolean>[] {
    const { filters } = this.parts.store;
    return this.targets.map(({ key, guard }) =>
      filters.add(key?.cache ?? SHARED_GUARDS, key?.id ?? guard, this.writer, holdMs),
    );
  }
}

/** Unlike `Promise.all`, it fails only once nothing is still under way. */
async function allSettledOrThrow(promises: Promise<unknown>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(promises)) {
    if (outcome.status === 'rejected') throw outcome.reason;
  }
}
