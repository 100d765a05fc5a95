import { LRUCache } from 'lru-cache';
import type { Clock, Timer } from '../clock.js';
import type { Position, Publication } from '../store/bus.js';

/** The store counts whole milliseconds, on a clock that may run a little faster than ours. */
const CLOCK_SLACK_MS = 3;
const MAX_MEMBERS = 10_000;

interface Wait {
  position: Position;
  /** The members that have not answered, and when their leases run out. */
  silent: Map<string, number>;
  notBefore: number;
  timer?: Timer;
  resolve(): void;
}

/** The writer's side of membership: waits until no member can serve what was invalidated. */
export class Acknowledgements {
  /** An acknowledgement can overtake the reply to the publication. */
  private readonly latest = new LRUCache<string, Position>({ max: MAX_MEMBERS });
  private readonly waits = new Set<Wait>();

  constructor(
    private readonly instance: string,
    private readonly clock: Clock,
  ) {}

  /** Resolves when each member has acknowledged, or has run out the lease that it had. */
  of(publication: Publication): Promise<void> {
    const start = this.clock.now() + CLOCK_SLACK_MS;
    const silent = new Map<string, number>();
    for (const [member, leaseMs] of publication.members) {
      if (member === this.instance || covers(this.latest.get(member), publication)) continue;
      silent.set(member, start + leaseMs);
    }
    const notBefore = publication.unknownMs > 0 ? start + publication.unknownMs : -Infinity;
    return new Promise((resolve) => {
      const wait = { position: publication, silent, notBefore, resolve };
      this.waits.add(wait);
      this.review(wait);
    });
  }

  record(member: string, position: Position): void {
    this.latest.set(member, position);
    for (const wait of this.waits) {
      if (covers(position, wait.position) && wait.silent.delete(member)) this.review(wait);
    }
  }

  private review(wait: Wait): void {
    wait.timer?.cancel();
    const leftMs = Math.max(wait.notBefore, ...wait.silent.values()) - this.clock.now();
    if (leftMs > 0) {
      wait.timer = this.clock.after(leftMs, () => this.review(wait));
    } else {
      this.waits.delete(wait);
      wait.resolve();
    }
  }
}

function covers(acknowledged: Position | undefined, wanted: Position): boolean {
  return acknowledged?.epoch === wanted.epoch && acknowledged.sequence >= wanted.sequence;
}
