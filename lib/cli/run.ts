import { CacheUnavailableError } from '../errors.js';
import { messageOf } from '../message-of.js';
import { type Arguments, COMMON_FLAGS, type Flag, HELP, parseArguments } from './arguments.js';
import { type Command, EXIT, UsageError } from './command.js';
import { doctor } from './commands/doctor.js';
import { explain } from './commands/explain.js';
import { invalidate } from './commands/invalidate.js';
import { keys } from './commands/keys.js';
import { stats } from './commands/stats.js';
import { Deployment, settingsOf } from './deployment.js';
import { type Streams, Terminal } from './terminal.js';

const COMMANDS = new Map(Object.entries({ stats, keys, explain, invalidate, doctor }));

/** What the program needs of its process. */
export interface Host extends Streams {
  env: NodeJS.ProcessEnv;
}

/** Runs a command line and gives its exit code. It never rejects. */
export async function run(argv: string[], host: Host): Promise<number> {
  const terminal = new Terminal(host);
  try {
    const args = parseArguments(argv);
    if (!args.flags.help && args.command !== 'help') return await execute(args, host.env, terminal);
    terminal.print(HELP.split('\n'));
    return EXIT.ok;
  } catch (error) {
    if (error instanceof UsageError) {
      terminal.warn(`${error.message.replace(/\.$/, '')}. See breakwater --help.`);
      return EXIT.usage;
    }
    terminal.warn(`Redis cannot be used: ${reasonOf(error)}`);
    return EXIT.redis;
  }
}

async function execute(args: Arguments, env: Host['env'], terminal: Terminal): Promise<number> {
  const { flags } = args;
  const command = commandOf(args);
  const work = prepare(command, args);
  const prefix = flags.prefix ?? (env.BREAKWATER_PREFIX?.trim() || undefined);
  const settings = settingsOf(flags.redis ?? env.REDIS_URL, prefix, flags.membership);
  if (prefix === undefined && !command.worksWithoutPrefix) {
    throw new UsageError("Give the app's prefix, with --prefix or BREAKWATER_PREFIX");
  }

  const deployment = await Deployment.connect(settings);
  try {
    const { data, lines, failure } = await work({ deployment, terminal });
    terminal.print(flags.json ? JSON.stringify(data, null, 2).split('\n') : lines);
    if (failure === undefined) return EXIT.ok;
    terminal.warn(failure);
    return EXIT.negative;
  } finally {
    await deployment.close();
  }
}

function commandOf({ command: name, flags }: Arguments): Command {
  const command = COMMANDS.get(name ?? '');
  if (!command) throw new UsageError(`Name a command first: ${[...COMMANDS.keys()].join(', ')}`);
  const accepted = [...COMMON_FLAGS, ...command.flags];
  const stray = Object.keys(flags).find((flag) => !accepted.includes(flag as Flag));
  if (stray) throw new UsageError(`${name ?? ''} has no option --${stray}`);
  return command;
}

/** Whatever goes wrong before anything has connected is the command line's fault. */
function prepare(command: Command, args: Arguments): ReturnType<Command['prepare']> {
  try {
    return command.prepare(args);
  } catch (error) {
    throw new UsageError(reasonOf(error));
  }
}

function reasonOf(error: unknown): string {
  if (error instanceof CacheUnavailableError) return reasonOf(error.cause);
  if (error instanceof AggregateError) return reasonOf(error.errors[0]);
  return messageOf(error);
}
