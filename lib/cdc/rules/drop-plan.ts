import type { TableRule } from './table-rule.js';

/** Something that a person should look at. */
export interface Problem {
  readonly message: string;
  readonly error?: unknown;
}

/** Everything that one batch of changes invalidates, each thing once. */
export class DropPlan {
  /** The keys that each rule gave. */
  readonly keys = new Map<TableRule, Set<unknown>>();
  readonly tags = new Set<string>();
  /** The caches to drop whole. */
  readonly caches = new Set<string>();
  /** Tags could not be told, nor the caches that carry them. */
  everything = false;
  /** The first problem of each table. */
  readonly problems = new Map<string, Problem>();

  addKey(rule: TableRule, key: unknown): void {
    const keys = this.keys.get(rule);
    if (keys) keys.add(key);
    else this.keys.set(rule, new Set([key]));
  }

  /** Drops whatever the rule could name, for any row. */
  addWhole({ name, tags = [], taggedCaches }: TableRule): void {
    if (name !== undefined) this.caches.add(name);
    if (typeof tags !== 'function') for (const tag of tags) this.tags.add(tag);
    else if (taggedCaches) for (const cache of taggedCaches) this.caches.add(cache);
    else this.everything = true;
  }

  addProblem(table: string, message: string, error?: unknown): void {
    if (!this.problems.has(table)) this.problems.set(table, { message, error });
  }
}
