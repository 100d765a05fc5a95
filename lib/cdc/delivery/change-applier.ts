import { CacheUnavailableError } from '../../errors.js';
import type { InvalidationOptions, InvalidationTarget } from '../../nest/cache-service.options.js';
import type { CacheService } from '../../nest/cache.service.js';
import type { Change } from '../change.js';
import type { DropPlan, Problem } from '../rules/drop-plan.js';
import type { RuleBook } from '../rules/rule-book.js';

/** What an applier works with. */
export interface ApplierParts {
  readonly rules: RuleBook;
  readonly cache: CacheService;
  /** Like `cache.clear()`, but it never proceeds without Redis. */
  readonly dropEverything: () => Promise<void>;
  readonly settle: number | undefined;
  readonly report: (problem: Problem) => void;
}

/** Turns changes into invalidations. */
export class ChangeApplier {
  private readonly options: InvalidationOptions;

  constructor(private readonly parts: ApplierParts) {
    // The application's choices for its own writes do not apply: a position must never pass a drop
    // that failed, and only a rule asks for reloads.
    this.options = {
      whenUnavailable: 'reject',
      consistency: 'strong',
      strategy: 'delete-then-update',
      settle: parts.settle,
    };
  }

  /** Resolves once every instance has confirmed. Rejects only if the cache cannot be reached. */
  async apply(changes: readonly Change[]): Promise<void> {
    const { rules } = this.parts;
    try {
      for (const plan of rules.plans(changes)) await this.carryOut(plan);
    } catch (error) {
      if (error instanceof CacheUnavailableError) throw error;
      // It would be refused on every retry, and stop the stream.
      const problem = 'the cache refused a key or a tag that a rule gave';
      const gaps = changes.map((change): Change =>
        change.kind === 'row' ? { kind: 'gap', table: change.table, problem, error } : change,
      );
      for (const plan of rules.plans(gaps)) await this.carryOut(plan);
    }
  }

  private async carryOut(plan: DropPlan): Promise<void> {
    const { cache, dropEverything, report } = this.parts;
    for (const problem of plan.problems.values()) report(problem);
    if (plan.everything) await dropEverything();
    const targets: InvalidationTarget[] = [
      ...[...plan.caches].map((name) => ({ name, all: true })),
      ...[...plan.keys].map(([{ name, reload }, keys]) => ({ name, keys, reload })),
      ...(plan.tags.size > 0 ? [{ tags: [...plan.tags] }] : []),
    ];
    if (targets.length > 0) await cache.invalidate(targets, this.options);
  }
}
