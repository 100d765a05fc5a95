import type { TableRule } from './table-rule.js';

/** Something that a person should look at. */
export interface Problem {
  readonly message: string;
  readonly error?: unknown;
}

/** Everything that some changes invalidate together, each thing once. */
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
  /** The rules that threw, and so are dropped whole. */
  readonly failed = new Set<TableRule>();

  /** How many keys and tags it names. */
  get size(): number {
    let size = this.tags.size;
    for (const keys of this.keys.values()) size += keys.size;
    return size;
  }

  addKey(rule: TableRule, key: unknown): void {
    const { name = '', maxKeys = Infinity } = rule;
    if (this.caches.has(name)) return;
    const keys = this.keys.get(rule) ?? new Set();
    this.keys.set(rule, keys.add(key));
    if (keys.size <= maxKeys) return;
    this.keys.delete(rule);
    this.caches.add(name);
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
