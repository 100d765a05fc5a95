import { bestEffort } from '../engine/best-effort.js';
import type { Engine } from '../engine/engine.js';
import type { Cache } from '../engine/cache.js';
import type { Batch } from '../engine/read/definition.js';
import { Seat } from '../engine/read/origin-limit.js';
import type { RefreshableBatch } from '../engine/read/refresher.js';

/** Keys that waited for another's load in vain come back one by one, within about this time. */
const STRAGGLERS_MS = 1;

/** Gives the item of one of the keys that were loaded. */
export type Items = (key: unknown) => unknown;

/** Calls the method with some keys. */
export type LoadMany = (keys: unknown[]) => Promise<Items>;

/** The keys for one call of the method. */
interface Round {
  members: Member[];
  start(): void;
  items: Promise<Items>;
}

/** Calls the method once each key has been answered, or waits for another's load, or is missing. */
export class BatchLoad {
  readonly seat: Seat;
  private undecided = 0;
  private round: Round | undefined;
  private lastCall: Promise<void> | undefined;
  private background: BatchLoad | undefined;

  /** `parent` is the seat of the load that made this call, if one did. */
  constructor(
    private readonly engine: Engine,
    private readonly cache: Cache,
    private readonly loadMany: LoadMany,
    parent: Seat | undefined,
  ) {
    this.seat = new Seat(cache.limit, parent);
  }

  /** Adds the key at `position` of the caller's list. The method is not called until it decides. */
  member(key: unknown, position: number): Member {
    this.undecided++;
    return new Member(this, key, position);
  }

  /** The batch for those of this one's keys that are refreshed after it has answered. */
  inBackground(): BatchLoad {
    return (this.background ??= new BatchLoad(this.engine, this.cache, this.loadMany, undefined));
  }

  decide(member: Member): void {
    if (member.decided) return;
    member.decided = true;
    if (--this.undecided === 0) this.round?.start();
  }

  load(member: Member): Promise<unknown> {
    const { members, items } = this.round ?? this.openRound();
    members.push(member);
    this.decide(member);
    return items.then((itemOf) => itemOf(member.key));
  }

  private openRound(): Round {
    const { clock, origin } = this.engine;
    const members: Member[] = [];
    let start!: () => void;
    const items = new Promise<void>((resolve) => (start = resolve)).then(async () => {
      // The rounds share one seat, so they take turns, unless the earlier may be waiting for this.
      if (this.lastCall) await Promise.race([this.lastCall, this.seat.untilBlocked()]);
      this.round = undefined;
      const keys = members.sort((a, b) => a.position - b.position).map(({ key }) => key);
      const loading = origin.load(this.cache, this.seat, () => this.loadMany(keys));
      this.lastCall = bestEffort(loading);
      return loading as Promise<Items>;
    });
    if (this.undecided === 0) clock.after(STRAGGLERS_MS, start);
    return (this.round = { members, start, items });
  }
}

/** One key's part in a `BatchLoad`. */
class Member implements RefreshableBatch {
  decided = false;

  constructor(
    private readonly batch: BatchLoad,
    readonly key: unknown,
    readonly position: number,
  ) {}

  get seat(): Seat {
    return this.batch.seat;
  }

  load(): Promise<unknown> {
    return this.batch.load(this);
  }

  park(): void {
    this.batch.decide(this);
  }

  inBackground(): Batch {
    return this.batch.inBackground().member(this.key, this.position);
  }
}
