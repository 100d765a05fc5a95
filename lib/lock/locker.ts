import { Ambient } from '../engine/ambient.js';
import type { Engine } from '../engine/engine.js';
import type { WriteScope } from '../engine/write/write-scope.js';
import { LockTimeoutError } from '../errors.js';
import type { Lease, LockContext } from './lease.js';
import { Line } from './line.js';
import { LockTaker, type LockTerms, type Taken } from './lock-taker.js';

/** The locks that the present code runs under, innermost first. */
interface Held {
  lease: Lease;
  /** False once the work that took it has ended; work left behind must take it anew. */
  running: boolean;
  outer: Held | undefined;
}

/** A lock that a transaction keeps until it ends. Its calls take turns. */
interface Kept {
  line: Line;
  lease?: Lease;
}

/** Runs work with one holder for each resource across all instances. */
export class Locker {
  private readonly taker: LockTaker;
  private readonly held = new Ambient<Held>();
  private readonly kept = new WeakMap<WriteScope, Map<string, Kept>>();

  constructor(private readonly engine: Engine) {
    this.taker = new LockTaker(engine);
  }

  /** The innermost lock that the present code runs under. */
  get current(): LockContext | undefined {
    const held = this.held.current;
    return held?.running ? held.lease.context : undefined;
  }

  async run<T>(
    resource: string,
    terms: LockTerms,
    work: (lock: LockContext) => T,
  ): Promise<Awaited<T>> {
    for (let held = this.held.current; held; held = held.outer) {
      if (held.running && held.lease.resource === resource) return this.under(held.lease, work);
    }
    const scope = this.engine.scopes.current;
    const taken = await (scope?.open
      ? this.takeFor(scope, resource, terms)
      : this.taker.take(resource, terms));
    try {
      return await this.under(taken.lease, work);
    } finally {
      await taken.release();
    }
  }

  /** Takes several locks, always in one order, so that two callers cannot block each other. */
  runAll<T>(resources: readonly string[], terms: LockTerms, work: () => Promise<T>): Promise<T> {
    const nested = [...new Set(resources)]
      .sort()
      .reduceRight((inner, resource) => () => this.run(resource, terms, inner), work);
    return nested();
  }

  private async under<T>(lease: Lease, work: (lock: LockContext) => T): Promise<Awaited<T>> {
    const held = { lease, running: true, outer: this.held.current };
    try {
      return await this.held.run(held, () => work(lease.context));
    } finally {
      held.running = false;
    }
  }

  /** Released before the commit, a lock would let the next holder read the old row. */
  private async takeFor(scope: WriteScope, resource: string, terms: LockTerms): Promise<Taken> {
    const locks = this.kept.get(scope) ?? new Map<string, Kept>();
    const kept = locks.get(resource) ?? { line: new Line(this.engine.clock) };
    this.kept.set(scope, locks.set(resource, kept));
    if (!(await kept.line.enter(terms.waitMs))) throw new LockTimeoutError(resource, terms.waitMs);
    const endTurn = (): Promise<void> => {
      kept.line.leave();
      return Promise.resolve();
    };
    if (kept.lease && scope.open) return { lease: kept.lease, release: endTurn };
    try {
      const taken = await this.taker.take(resource, terms);
      if (!scope.open) return { lease: taken.lease, release: () => taken.release().then(endTurn) };
      kept.lease = taken.lease;
      scope.defer(() => {
        // A call that the transaction did not await keeps the lock until it has ended too.
        const free = kept.line.empty;
        const released = kept.line.enter(Infinity).then(() => taken.release().then(endTurn));
        return free ? released : Promise.resolve();
      });
      return { lease: taken.lease, release: endTurn };
    } catch (error) {
      kept.line.leave();
      throw error;
    }
  }
}
