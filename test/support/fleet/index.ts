import { fork } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { onExit } from '../servers/process.js';
import { type Fixture, type Report, type Request, START } from './protocol.js';

export type { Fixture, FixtureContext } from './protocol.js';

type Remote<F extends Fixture, Commands = Awaited<ReturnType<F>>> = {
  [Name in keyof Commands]: Commands[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

export type Instance<F extends Fixture> = Awaited<ReturnType<typeof startInstance<F>>>;

/**
 * Runs a fixture module in a process of its own, which never outlives this one. Options, arguments
 * and results are structured clones. tsx emits no decorator metadata, so fixtures use `@Inject`.
 */
export async function startInstance<F extends Fixture>(fixture: URL, options: Parameters<F>[0]) {
  const child = fork(new URL('./child.ts', import.meta.url), {
    execArgv: ['--import', 'tsx', '--expose-gc'],
    serialization: 'advanced',
    silent: true,
  });
  const guard = onExit('kill -s KILL "$1"', `${child.pid}`);
  let output = '';
  for (const stream of [child.stdout!, child.stderr!]) {
    stream.on('data', (chunk) => (output = (output + chunk).slice(-20_000)));
  }

  const calls = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();
  const events = new EventEmitter();
  const unread = new Map<string, unknown[]>();
  const alive = new AbortController();
  const exited = Promise.all([once(child, 'exit'), once(child.stderr!, 'close')]).then(async () => {
    const status = child.exitCode ?? child.signalCode!;
    alive.abort(new Error(`The instance exited with ${status}:\n${output}`));
    for (const { reject } of calls.values()) reject(alive.signal.reason);
    await guard.cancel();
    return status;
  });

  child.on('message', (report: Report) => {
    if ('event' in report) {
      const { event, data } = report;
      if (!events.emit(event, data)) unread.set(event, [...(unread.get(event) ?? []), data]);
      return;
    }
    const { id, value, error } = report;
    if (error) calls.get(id)!.reject(Object.assign(new Error(), error));
    else calls.get(id)!.resolve(value);
    calls.delete(id);
  });

  // A request that cannot be sent is one to a process that has died, which `exited` reports.
  const send = (request: Request) => void child.send(request, () => {});
  let lastId = 0;
  const run = (command: string, ...args: unknown[]) =>
    new Promise((resolve, reject) => {
      alive.signal.throwIfAborted();
      calls.set(++lastId, { resolve, reject });
      send({ id: lastId, command, args });
    });
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };

  try {
    await run(START, fixture.href, options);
  } catch (error) {
    await kill();
    throw error;
  }

  return {
    pid: child.pid!,
    /** The fixture's commands. One that is under way rejects if the process dies. */
    call: new Proxy({}, { get: (_, name: string) => run.bind(null, name) }) as Remote<F>,
    /** The exit code, or the signal. */
    exited,
    /** The end of what the process has printed. */
    get output() {
      return output;
    },
    /** The data of the oldest event of this name that nothing has read yet. */
    async next<Data = unknown>(name: string): Promise<Data> {
      const waiting = unread.get(name);
      if (waiting?.length) return waiting.shift() as Data;
      return (await once(events, name, { signal: alive.signal }))[0];
    },
    on: (name: string, listener: (data: any) => void) => void events.on(name, listener),
    /** Opens the fixture's gate of this name, for good. */
    open: (name: string) => send({ open: name }),
    freeze: () => void child.kill('SIGSTOP'),
    thaw: () => void child.kill('SIGCONT'),
    /** SIGKILL. It does nothing to a process that has ended, so it suits a test's clean-up. */
    kill,
    /** Runs the fixture's `close` command, and waits for the process to end by itself. */
    async stop() {
      send({ stop: true });
      if ((await exited) !== 0) alive.signal.throwIfAborted();
    },
  };
}

/** Starts `size` instances of one fixture. */
export function startFleet<F extends Fixture>(
  size: number,
  fixture: URL,
  options: Parameters<F>[0],
): Promise<Instance<F>[]> {
  return Promise.all(Array.from({ length: size }, () => startInstance<F>(fixture, options)));
}
