import type { Change, Gap, Row, RowChange } from '../change.js';
import type { FollowedTable } from '../sources/change-source.js';
import { DropPlan } from './drop-plan.js';
import { columnsReadBy, guarded, refusePromise } from './row-guard.js';
import { tablesTouchedBy } from './statement.js';
import type { TableRule } from './table-rule.js';

/** About the most keys and tags in one invalidation. They stay uncached until all of it is done. */
const PLAN_SIZE = 2500;

/** Decides what changes invalidate. Whenever it cannot tell, it drops more. */
export class RuleBook {
  readonly tables: readonly FollowedTable[];
  /** Differs between two versions of the application whose rules differ. */
  readonly text: string;
  private readonly rules = new Map<string, TableRule[]>();

  constructor(rulesByTable: Readonly<Record<string, readonly TableRule[]>>) {
    const entries = Object.entries(rulesByTable);
    this.tables = entries.map(([spelled, rules]) => {
      const name = spelled.trim().replace(/\s*\.\s*/, '.');
      this.rules.set(name.toLowerCase(), [...this.rulesOf(name), ...rules]);
      const callbacks = rules.flatMap(({ key, keys, tags }) => [key, keys, tags]);
      return { name, columns: columnsReadBy(callbacks.filter((it) => typeof it === 'function')) };
    });
    this.text = JSON.stringify(entries, (_name, value: unknown) =>
      typeof value === 'function' ? value.toString() : value,
    );
  }

  /**
   * Splits the work between rows, never within one. A page is then fenced together with the entry
   * that it is built from, and cannot be rebuilt from that entry's old value.
   */
  *plans(changes: readonly Change[]): Generator<DropPlan> {
    let plan = new DropPlan();
    for (const change of changes) {
      if (plan.size >= PLAN_SIZE) {
        yield plan;
        plan = new DropPlan();
      }
      if (change.kind === 'row') this.planRow(change, plan);
      else if (change.kind === 'gap') this.planGap(change, plan);
      else if (change.kind === 'table') this.planTables([change.table], plan);
      else this.planTables(tablesTouchedBy(change, [...this.rules.keys()]), plan);
    }
    yield plan;
  }

  private planRow({ table, before, after }: RowChange, plan: DropPlan): void {
    for (const rule of this.rulesOf(table)) {
      if (plan.failed.has(rule)) continue;
      try {
        if (before) applyRule(rule, guarded(before), plan);
        if (after) applyRule(rule, guarded(after), plan);
      } catch (error) {
        plan.failed.add(rule);
        plan.addWhole(rule);
        const message = `A rule of ${table} failed, so its caches were dropped whole`;
        plan.addProblem(table, message, error);
      }
    }
  }

  private planGap({ table, problem, error }: Gap, plan: DropPlan): void {
    if (table !== undefined && this.rulesOf(table).length === 0) return;
    this.planTables(table === undefined ? this.rules.keys() : [table], plan);
    if (problem === undefined) return;
    const scope = table ?? 'every mapped table';
    plan.addProblem(scope, `The caches of ${scope} were dropped whole: ${problem}`, error);
  }

  private planTables(tables: Iterable<string>, plan: DropPlan): void {
    for (const table of tables) for (const rule of this.rulesOf(table)) plan.addWhole(rule);
  }

  private rulesOf(table: string): readonly TableRule[] {
    return this.rules.get(table) ?? this.rules.get(table.toLowerCase()) ?? [];
  }
}

function applyRule(rule: TableRule, row: Row, plan: DropPlan): void {
  const { name, key, keys, all, tags = [] } = rule;
  if (key) plan.addKey(rule, known(key(row)));
  if (keys) for (const each of listOf(keys(row))) plan.addKey(rule, known(each));
  if (all && name !== undefined) plan.caches.add(name);
  for (const tag of typeof tags === 'function' ? listOf(tags(row)) : tags) {
    if (typeof tag !== 'string' && typeof tag !== 'number')
      throw new Error('it gave a tag that is not text');
    plan.tags.add(String(tag));
  }
}

function known(key: unknown): unknown {
  if (key === undefined) throw new Error('it gave undefined for a key');
  return refusePromise(key);
}

function listOf(result: unknown): readonly unknown[] {
  if (!Array.isArray(refusePromise(result))) throw new Error('it must return an array');
  return result as unknown[];
}
