import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Launch, Request } from './main.js';
import type { Tasks } from './tasks.js';

/** The benchmark's handle on a subject's process, which does one task at a time. */
export class Instance {
  readonly ready: Promise<unknown>;
  private readonly child: ChildProcess;
  private readonly exited: Promise<unknown>;

  constructor(launch: Launch) {
    this.child = fork(new URL('main.ts', import.meta.url), [JSON.stringify(launch)], {
      execArgv: [...process.execArgv, '--expose-gc'],
      serialization: 'advanced',
      // Whatever a subject prints goes to stderr, away from the tables.
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    this.exited = once(this.child, 'exit');
    this.ready = this.reply();
  }

  run<Name extends keyof Tasks>(
    task: Name,
    ...args: Parameters<Tasks[Name]>
  ): Promise<Awaited<ReturnType<Tasks[Name]>>> {
    return this.send({ task, args }) as Promise<Awaited<ReturnType<Tasks[Name]>>>;
  }

  send(request: Request): Promise<unknown> {
    this.child.send(request);
    return this.reply();
  }

  async stop(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.exited;
  }

  private async reply(): Promise<unknown> {
    const failure = this.exited.then(() =>
      Promise.reject(new Error("the subject's process failed")),
    );
    const [{ result }] = (await Promise.race([once(this.child, 'message'), failure])) as [
      { result: unknown },
    ];
    return result;
  }
}
