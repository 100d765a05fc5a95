import type { Context } from '../command.js';
import type { RedisNode } from '../redis-node.js';

/** A `problem` harms the cache now; a `warning` will when things go wrong. */
export type Level = 'ok' | 'warning' | 'problem' | 'not checked';

/** What a check found. Everything but `ok` has a remedy. */
export interface Verdict {
  level: Level;
  message: string;
  remedy?: string;
}

/** A check of one server. It rejects if a command that it needs is refused. */
export type NodeCheck = (node: RedisNode, context: Context) => Promise<Verdict>;

/** Nothing needs to change. */
export function ok(message: string): Verdict {
  return { level: 'ok', message };
}

/** It will do harm when things go wrong. */
export function warning(message: string, remedy: string): Verdict {
  return { level: 'warning', message, remedy };
}

/** It does harm now. */
export function problem(message: string, remedy: string): Verdict {
  return { level: 'problem', message, remedy };
}

/** Some servers leave fields out of `INFO`. */
export function unreported(field: string): Verdict {
  const remedy = "See your provider's console.";
  return { level: 'not checked', message: `Redis does not report ${field}.`, remedy };
}
