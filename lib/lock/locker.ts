import { Ambient } from '../engine/ambient.js';
import type { Engine } from '../engine/engine.js';
import type { WriteScope } from '../engine/write/write-scope.js';
import type { LockContext } from './lease.js';
import { LockTaker, type LockTerms, type Taken } from './lock-taker.js';
import { Tenure } from './tenure.js';

/** The locks that the present code was started under, innermost first. */
interface Held {
  tenure: Tenure;
  context: LockContext;
  /** The transaction that the lock was taken in. */
  scope: WriteScope | undefined;
  outer: Held | undefined;
}

/** Runs work with one holder for each resource across all instances. */
export class Locker {
  private readonly taker: LockTaker;
  private readonly held = new Ambient<Held>();
  private readonly kept = new WeakMap<WriteScope, Map<string, Tenure>>();

  constructor(private readonly engine: Engine) {
    this.taker = new LockTaker(engine);
  }

  /** The innermost lock that the present code runs under. */
  get current(): LockContext | undefined {
    return this.innermost()?.context;
  }

  async run<T>(
    resource: string,
    terms: LockTerms,
    work: (lock: LockContext) => T,
  ): Promise<Awaited<T>> {
    const { scopes, clock } = this.engine;
    const scope = scopes.current?.open ? scopes.current : undefined;
    const taken = await this.take(resource, terms, scope);
    const { context } = taken.lease;
    const tenure = new Tenure(resource, clock, taken);
    try {
      const held = { tenure, context, scope, outer: this.innermost() };
      return await this.held.run(held, () => work(context));
    } finally {
      await tenure.end();
    }
  }

  /**
   * Takes several locks within one wait, always in one order, so that two callers cannot block
   * each other. The work's signal aborts if any of them is lost.
   */
  runAll<T>(resources: readonly string[], terms: LockTerms, work: () => Promise<T>): Promise<T> {
    const { clock } = this.engine;
    const giveUpAt = clock.now() + terms.waitMs;
    const left = [...new Set(resources)].sort();
    const signals: AbortSignal[] = [];
    const next = (waitMs: number): Promise<T> => {
      const resource = left.shift();
      if (resource === undefined) return this.under(signals, work);
      return this.run(resource, { ...terms, waitMs }, ({ signal }) => {
        signals.push(signal);
        return next(Math.max(Math.ceil(giveUpAt - clock.now()), 0));
      });
    };
    return next(terms.waitMs);
  }

  private under<T>(signals: AbortSignal[], work: () => Promise<T>): Promise<T> {
    // An earlier lock may have been lost during the wait for a later one.
    for (const signal of signals) signal.throwIfAborted();
    const held = this.innermost();
    if (held && signals.length > 1) {
      held.context = { ...held.context, signal: AbortSignal.any(signals) };
    }
    return work();
  }

  private take(resource: string, terms: LockTerms, scope: WriteScope | undefined): Promise<Taken> {
    const caller = this.innermost(resource);
    const fromStore = (): Promise<Taken> => this.taker.take(resource, terms);
    const take = (): Promise<Taken> =>
      caller?.tenure.open ? caller.tenure.lend(terms, fromStore) : fromStore();
    // Released before the commit, a lock would let the next holder read the old row.
    return scope && caller?.scope !== scope
      ? this.tenureOf(scope, resource).lend(terms, take)
      : take();
  }

  /** Work that a call left behind is no longer under that call's lock. */
  private innermost(resource?: string): Held | undefined {
    for (let held = this.held.current; held; held = held.outer) {
      const { tenure } = held;
      if (tenure.open && (resource === undefined || tenure.resource === resource)) return held;
    }
    return undefined;
  }

  private tenureOf(scope: WriteScope, resource: string): Tenure {
    const tenures = this.kept.get(scope) ?? new Map<string, Tenure>();
    const known = tenures.get(resource);
    if (known) return known;
    const tenure = new Tenure(resource, this.engine.clock);
    this.kept.set(scope, tenures.set(resource, tenure));
    scope.defer(() => tenure.end());
    return tenure;
  }
}
