import { CacheUnavailableError } from '../../errors.js';
import type {
  Bus,
  BusListener,
  Intent,
  Position,
  Publication,
  Renewal,
  Subscription,
} from '../bus.js';
import { HOLD_INTENT, INTEND, LEAVE, PUBLISH, RENEW_MEMBER, TELL } from './bus.lua.js';
import { withoutCommand } from './connect.js';
import { within } from './deadline.js';
import type { Session } from './link.js';
import { BUS_ADDRESS, type Names } from './names.js';
import { runnerOf } from './script.js';
import type { Server } from './server.js';

/** A subscription that resumed by itself would hide what it had missed. */
const SUBSCRIBER = {
  lazyConnect: true,
  enableReadyCheck: false,
  autoResubscribe: false,
  failoverDetector: false,
  retryStrategy: (): null => null,
  sentinelRetryStrategy: (): null => null,
};

/** No instance has this id. */
const NOBODY = '@nobody';
const ignore = (): void => undefined;
const DEAF: BusListener = {
  invalidated: ignore,
  acknowledged: ignore,
  woken: ignore,
  lost: ignore,
};

interface Listening extends Subscription {
  session: Session;
  listener: BusListener;
}

/** The bus of the Redis store. A message is words separated by spaces. */
export class RedisBus implements Bus {
  private readonly run;
  private readonly roster: [string];
  private readonly intents: [string];
  private readonly listening = new Set<Listening>();
  private writers = 0;

  constructor(
    private readonly server: Server,
    private readonly names: Names,
    private readonly report: (error: Error) => void,
  ) {
    this.roster = [names.of.roster + BUS_ADDRESS];
    this.intents = [names.of.intents + BUS_ADDRESS];
    this.run = {
      renew: runnerOf(server, RENEW_MEMBER),
      leave: runnerOf(server, LEAVE),
      publish: runnerOf(server, PUBLISH),
      tell: runnerOf(server, TELL),
      intend: runnerOf(server, INTEND),
      holdIntent: runnerOf(server, HOLD_INTENT),
    };
  }

  async listen(instance: string, listener: BusListener): Promise<Subscription> {
    const { server, names } = this;
    const session = await server.send(this.slot, server.timeouts.readMs, (s) => Promise.resolve(s));
    const subscriber = session.connection.duplicate(SUBSCRIBER);
    const lost = (): void => listener.lost();
    const listening: Listening = {
      session,
      listener,
      close: (): void => {
        this.listening.delete(listening);
        subscriber.off('close', lost).removeAllListeners('message').disconnect();
      },
    };
    this.listening.add(listening);
    subscriber.on('error', () => undefined);
    subscriber.on('message', (channel: string, text: string) =>
      this.deliver(listener, channel, text),
    );
    try {
      const channels = [names.invalidations, names.wakeups, names.acknowledgements(instance)];
      await within(
        server.timeouts.writeMs,
        subscriber.connect().then(() => subscriber.subscribe(...channels)),
      );
    } catch (error) {
      const cause = withoutCommand(error);
      if (this.listening.has(listening)) this.report(cause);
      listening.close();
      throw new CacheUnavailableError(cause);
    }
    subscriber.once('close', lost);
    return listening;
  }

  async renew(instance: string, leaseMs: number, joining: boolean): Promise<Renewal> {
    const [epoch, sequence, abandoned] = (await this.run.renew(
      [...this.roster, ...this.intents],
      [instance, leaseMs, Number(joining)],
    )) as [Buffer, number, Buffer[]];
    // After a failover the subscriber may still be on the old primary, hearing nothing.
    const { current } = this.server.topology.linkOf(this.slot);
    for (const { session, listener } of this.listening) if (session !== current) listener.lost();
    return {
      epoch: epoch.toString(),
      sequence,
      abandoned: abandoned.map((text) => {
        const [id = '', guard = ''] = text.toString().split(' ');
        return { id, guard };
      }),
    };
  }

  async leave(instance: string): Promise<void> {
    await this.run.leave(this.roster, [instance]);
  }

  async publish(sender: string, guards: readonly string[], leaseMs: number): Promise<Publication> {
    const [epoch, sequence, unknownMs, leases] = (await this.run.publish(this.roster, [
      this.names.invalidations,
      `${sender} ${guards.join(' ')}`,
      leaseMs,
    ])) as [Buffer, number, number, Buffer];
    const words = leases.toString().split(' ');
    const members = new Map<string, number>();
    for (let i = 1; i < words.length; i += 2) members.set(words[i - 1] ?? '', Number(words[i]));
    return { epoch: epoch.toString(), sequence, unknownMs, members };
  }

  async acknowledge(writer: string, member: string, { epoch, sequence }: Position): Promise<void> {
    const channel = this.names.acknowledgements(writer);
    await this.run.tell(this.roster, [channel, `${epoch} ${sequence} ${member}`]);
  }

  async intend(guard: string, holdMs: number): Promise<Intent> {
    const id = await this.run.intend(this.intents, [++this.writers, guard, holdMs]);
    return { id: String(id), guard };
  }

  async renewIntent({ id, guard }: Intent, holdMs: number): Promise<void> {
    await this.run.holdIntent(this.intents, [`${id} ${guard}`, holdMs]);
  }

  finishIntent(intent: Intent): Promise<void> {
    return this.renewIntent(intent, 0);
  }

  /** Tells every instance that what it may be waiting for has happened. */
  async wake(topic: string): Promise<void> {
    await this.run.tell(this.roster, [this.names.wakeups, topic]);
  }

  /** Subscribes, runs a script and publishes, without any instance hearing of it. */
  async rehearse(): Promise<void> {
    (await this.listen(NOBODY, DEAF)).close();
    await this.run.tell(this.roster, [this.names.acknowledgements(NOBODY), '']);
  }

  close(): void {
    for (const listening of this.listening) listening.close();
  }

  private get slot(): number {
    return this.server.topology.slotOf(this.roster[0]);
  }

  private deliver(listener: BusListener, channel: string, text: string): void {
    if (channel === this.names.wakeups) {
      listener.woken(text);
      return;
    }
    const [epoch = '', count, sender = '', ...guards] = text.split(' ');
    const sequence = Number(count);
    if (!Number.isInteger(sequence)) return;
    if (channel === this.names.invalidations)
      listener.invalidated({ epoch, sequence, sender, guards });
    else listener.acknowledged(sender, { epoch, sequence });
  }
}
