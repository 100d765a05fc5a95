import { spawn, spawnSync, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { findProgram } from '../../../scripts/programs.js';

const DEADLINE_MS = 50_000;

/** Retries `attempt` until it gives something truthy, and fails with its last error otherwise. */
export async function until<T>(what: string, attempt: () => Promise<T> | T, signal?: AbortSignal) {
  const deadline = Date.now() + DEADLINE_MS;
  let cause: unknown;
  while (Date.now() < deadline) {
    signal?.throwIfAborted();
    try {
      const result = await attempt();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    await sleep(25);
  }
  throw new Error(`Gave up waiting until ${what}`, { cause });
}

/** Databases refuse to run as root, so root runs them as `nobody`. */
export function unprivileged(): Owner {
  if (process.getuid?.() !== 0) return {};
  const id = (flag: string) => Number(spawnSync('id', [flag, 'nobody']).stdout);
  return { uid: id('-u'), gid: id('-g') };
}

interface Owner {
  uid?: number;
  gid?: number;
}

/**
 * Runs a shell `script` when `release()` is called or this process dies, even by SIGKILL:
 * either way the pipe that the shell is reading closes. `cancel()` ends it with nothing run.
 */
export function onExit(script: string, argument: string) {
  const shell = spawn('sh', ['-c', `read -r _ || { ${script}; }`, 'sh', argument], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const closed = once(shell, 'close');
  const end = async (input: string) => {
    const stdin: Writable = shell.stdin;
    if (stdin.writable) stdin.end(input);
    await closed;
  };
  return { release: () => end(''), cancel: () => end('\n') };
}

/** A directory that is deleted by `remove()`, or when this process dies. */
export function tempDir(name: string, { uid, gid }: Owner = {}) {
  const path = mkdtempSync(join(tmpdir(), `breakwater-${name}-`));
  if (uid !== undefined && gid !== undefined) chownSync(path, uid, gid);
  // The second try is for a server that was still writing files while it was being stopped.
  return { path, remove: onExit('rm -rf "$1" || { sleep 2; rm -rf "$1"; }', path).release };
}

interface ProcessOptions extends Owner {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** The signal that ends the program at once. */
  killSignal?: 'SIGKILL' | 'SIGQUIT';
}

/** A program that never outlives the process that started it. */
export class ServerProcess {
  /** The end of what the program has printed. */
  output = '';
  readonly pid: number;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly exited: Promise<unknown>;
  private readonly alive = new AbortController();
  private readonly killSignal: NodeJS.Signals;

  constructor(
    private readonly program: string,
    args: string[],
    { killSignal = 'SIGKILL', ...options }: ProcessOptions = {},
  ) {
    const path = findProgram(program);
    if (!path) throw new Error(`${program} is not installed: run \`npm run setup\``);
    this.killSignal = killSignal;
    this.child = spawn(path, args, options);
    this.pid = this.child.pid!;
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream.on('data', (chunk) => (this.output = (this.output + chunk).slice(-20_000)));
    }
    const guard = onExit(`kill -s ${killSignal.slice(3)} "$1"; kill -s CONT "$1"`, `${this.pid}`);
    this.exited = once(this.child, 'close').then(() => {
      this.alive.abort(new Error(`${program} exited:\n${this.output}`));
      return guard.cancel();
    });
  }

  /** Waits until the program has printed `pattern`, and fails if it exits first. */
  async printed(pattern: RegExp) {
    const what = `${this.program} prints ${pattern}`;
    try {
      return (await until(what, () => pattern.exec(this.output), this.alive.signal))!;
    } catch (error) {
      await this.kill();
      throw error;
    }
  }

  /** Waits for a program that ends by itself, and fails unless it succeeded. */
  async finished() {
    await this.exited;
    if (this.child.exitCode !== 0) this.alive.signal.throwIfAborted();
  }

  signal(signal: NodeJS.Signals) {
    this.child.kill(signal);
  }

  async kill(signal = this.killSignal) {
    this.signal(signal);
    this.signal('SIGCONT');
    await this.exited;
  }
}
