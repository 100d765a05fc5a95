import { parseArgs } from 'node:util';
import { UsageError } from './command.js';

const OPTIONS = {
  redis: { type: 'string' },
  prefix: { type: 'string' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
  limit: { type: 'string' },
  tag: { type: 'string', multiple: true },
  all: { type: 'boolean' },
  settle: { type: 'string' },
  membership: { type: 'string' },
  strict: { type: 'boolean' },
} as const;

/** The name of an option. */
export type Flag = keyof typeof OPTIONS;

/** The options that every command takes. */
export const COMMON_FLAGS: readonly Flag[] = ['redis', 'prefix', 'json', 'help'];

/** A command line, taken apart. */
export interface Arguments {
  command: string | undefined;
  operands: string[];
  flags: ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>['values'];
}

/** What `--help` prints. */
export const HELP = `Usage: breakwater <command> --redis <url> --prefix <prefix> [options]

Commands:
  stats                          What the running instances have done, cache by cache
  keys [cache]                   The stored entries, largest first
      --limit <n>                  how many to list (default 50)
  explain <cache> [key]          Where an entry is, or why it is not there
  invalidate <cache> <key>...    Drops keys, with all their variants, on every instance
  invalidate <cache> --all       Drops a whole cache
  invalidate --tag <tag>         Drops what carries a tag; may be repeated
  invalidate --all               Drops everything under the prefix
      --settle <duration>          in place of the running instances' \`settle\`
      --membership <duration>      in place of their \`leases.membership\`
  doctor                         Checks how Redis is set up, and says what to change
      --strict                     also fails on warnings, and on what was not checked

Options:
  --redis <url>      Or REDIS_URL, which keeps a password out of the process list.
                     Any node of a Cluster will do. For Sentinel, give ioredis's options as JSON.
  --prefix <prefix>  Or BREAKWATER_PREFIX. The app's \`prefix\`; doctor can do without.
  --json             Prints the result as JSON
  -h, --help         Prints this

Exit codes: 0 done; 1 doctor found a problem, or the prefix is not in use;
2 wrong usage; 3 Redis cannot be reached, or refused.`;

/** Takes a command line apart. */
export function parseArguments(args: string[]): Arguments {
  try {
    const { values, positionals } = parseArgs({ args, options: OPTIONS, allowPositionals: true });
    const [command, ...operands] = positionals;
    return { command: command?.trim().toLowerCase(), operands, flags: values };
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}

/** Refuses more operands than a command takes. */
export function expectAtMost(count: number, { command = '', operands }: Arguments): void {
  if (operands.length <= count) return;
  throw new UsageError(`${command} takes at most ${count} argument(s), and got ${operands.length}`);
}
