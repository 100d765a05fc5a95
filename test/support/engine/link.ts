import { CacheUnavailableError } from '../../../lib/errors.js';
import type { BusListener } from '../../../lib/store/bus.js';
import { Gate } from './gate.js';
import { settled } from './manual-clock.js';
import type { Command, CommandName, Message, Tap } from './tapped-store.js';

type Handler = (command: Command) => Promise<unknown>;

/** What a command that timed out, or could not be sent, rejects with. */
export function outage(): Promise<never> {
  return Promise.reject(new CacheUnavailableError(new Error('Injected outage')));
}

/** One instance's connection to the store. It is instant and faultless until a test says otherwise. */
export class Link implements Tap {
  /** Every command so far. */
  readonly sent: Command[] = [];
  /** While true, every command fails without running. */
  down = false;
  private readonly once: { name: CommandName; handle: Handler }[] = [];
  private readonly always = new Map<CommandName, Handler>();
  private backlog: Message[] | undefined;
  private listener: BusListener | undefined;

  command(command: Command): Promise<unknown> {
    this.sent.push(command);
    if (this.down) return outage();
    if (command.name === 'bus.listen') this.listener = command.args[1];
    const at = this.once.findIndex(({ name }) => name === command.name);
    const handle = at < 0 ? this.always.get(command.name) : this.once.splice(at, 1)[0]?.handle;
    return handle ? handle(command) : command.run();
  }

  message(message: Message): void {
    if (this.backlog) this.backlog.push(message);
    else message.deliver();
  }

  /** How many commands of a name were sent. */
  count(name: CommandName): number {
    return this.sent.filter((command) => command.name === name).length;
  }

  /** Handles the next command of a name. */
  next(name: CommandName, handle: Handler): void {
    this.once.push({ name, handle });
  }

  /** Handles every command of a name, until the function that it gives is called. */
  every(name: CommandName, handle: Handler): () => void {
    this.always.set(name, handle);
    return () => this.always.delete(name);
  }

  /** Holds the next command of a name before it runs. */
  holdCommand(name: CommandName): Gate {
    const gate = new Gate();
    this.next(name, ({ run }) => gate.pass().then(run));
    return gate;
  }

  /** Runs the next command of a name, and holds its reply. */
  holdReply(name: CommandName): Gate {
    const gate = new Gate();
    this.next(name, ({ run }) => run().finally(() => gate.pass()));
    return gate;
  }

  /** Fails the next command of a name. It still runs, when the gate is opened. */
  timeOut(name: CommandName): Gate {
    const gate = new Gate();
    this.next(name, ({ run }) => {
      void gate.pass().then(run);
      return outage();
    });
    return gate;
  }

  /** Keeps messages back from now on, as a silent connection does. */
  deafen(): void {
    this.backlog ??= [];
  }

  /** Ends the silence. What was kept back is delivered, or else lost. */
  hear(backlog: 'deliver' | 'lose' = 'deliver'): Promise<void> {
    const messages = this.backlog ?? [];
    this.backlog = undefined;
    if (backlog === 'deliver') for (const message of messages) message.deliver();
    return settled();
  }

  /** Ends the subscription, and tells the instance. */
  cutSubscription(): void {
    this.listener?.lost();
  }
}
