import type { Arguments, Flag } from './arguments.js';
import type { Deployment } from './deployment.js';
import type { Terminal } from './terminal.js';

/** The exit codes. */
export const EXIT = { ok: 0, negative: 1, usage: 2, redis: 3 } as const;

/** The command line asks for something that cannot be done. */
export class UsageError extends Error {}

/** What a command has to say. */
export interface Outcome {
  /** Printed with `--json`. */
  data: unknown;
  /** Printed otherwise. */
  lines: string[];
  /** Why the exit code is 1. */
  failure?: string;
}

/** What a command works with. */
export interface Context {
  deployment: Deployment;
  terminal: Terminal;
}

/** One of the program's commands. */
export interface Command {
  /** The options that it takes beside the common ones. */
  flags: readonly Flag[];
  worksWithoutPrefix?: boolean;
  /** Checks the arguments before anything connects, and gives the work. */
  prepare(args: Arguments): (context: Context) => Promise<Outcome>;
}

/** Why a command fails that finds no sign of the cache. */
export function unusedPrefix({ prefix = '' }: Deployment): string {
  return `No instance runs and nothing is cached under the prefix "${prefix}". Check --prefix and --redis.`;
}
