import { nextTick } from 'node:process';
import { setImmediate } from 'node:timers';
import type { Session } from './link.js';
import type { Server } from './server.js';

const BACKLOG_FACTOR = 4;

interface Batch<Item, Reply> {
  items: Item[];
  resolvers: ((reply: Reply | Promise<never>) => void)[];
}

/** One try at a batch's command. */
export interface Attempt<Reply> {
  replies: Promise<Reply[]>;
  /** Is called if the replies reach no caller, although Redis may have run the command. */
  undo?: (() => void) | undefined;
}

/** Sends the open batches of one server together, with one system call for each connection. */
class Outbox {
  private static readonly all = new WeakMap<Server, Outbox>();
  inFlight = 0;
  private due: (() => void)[] = [];
  /** Set while several batches are being sent. */
  private corked: Set<Session['connection']['stream']> | undefined;

  static of(server: Server): Outbox {
    const outbox = Outbox.all.get(server) ?? new Outbox();
    Outbox.all.set(server, outbox);
    return outbox;
  }

  schedule(send: () => void): void {
    if (this.due.push(send) > 1) return;
    // A lone caller is not held up; under load, the rest of the turn's requests are worth the wait.
    if (this.inFlight === 0) nextTick(this.flush);
    else setImmediate(this.flush);
  }

  /** Called just before a command is written. */
  writing({ connection: { stream } }: Session): void {
    if (!this.corked || this.corked.has(stream)) return;
    this.corked.add(stream);
    stream.cork();
  }

  private readonly flush = (): void => {
    const { due } = this;
    this.due = [];
    if (due.length > 1) this.corked = new Set();
    for (const send of due) send();
    for (const stream of this.corked ?? []) stream.uncork();
    this.corked = undefined;
  };
}

/** Gathers what one turn of the event loop asks of each slot into few commands. */
export class Batcher<Item, Reply> {
  private readonly open = new Map<number, Batch<Item, Reply>>();
  private readonly outbox: Outbox;

  /** A full batch leaves at once, so that Redis works on it while the next is being gathered. */
  constructor(
    private readonly server: Server,
    private readonly size: number,
    private readonly timeoutMs: number,
    private readonly command: (items: Item[], session: Session) => Attempt<Reply>,
  ) {
    this.outbox = Outbox.of(server);
  }

  add(slot: number, item: Item): Promise<Reply> {
    return new Promise((resolve) => {
      const batch = this.open.get(slot) ?? this.start(slot);
      batch.resolvers.push(resolve);
      if (batch.items.push(item) >= this.limit) this.send(slot, batch);
    });
  }

  /** Behind a backlog Redis has work to go on with, and larger commands cost less for each item. */
  private get limit(): number {
    return this.outbox.inFlight < 2 ? this.size : BACKLOG_FACTOR * this.size;
  }

  private start(slot: number): Batch<Item, Reply> {
    const batch = { items: [], resolvers: [] };
    this.open.set(slot, batch);
    this.outbox.schedule(() => {
      if (this.open.get(slot) === batch) this.send(slot, batch);
    });
    return batch;
  }

  private send(slot: number, { items, resolvers }: Batch<Item, Reply>): void {
    const { outbox } = this;
    this.open.delete(slot);
    outbox.inFlight++;
    let attempt: Attempt<Reply> | undefined;
    const sending = this.server.send(slot, this.timeoutMs, (session) => {
      outbox.writing(session);
      attempt?.undo?.();
      attempt = this.command(items, session);
      return attempt.replies;
    });
    sending.then(
      (replies) => {
        outbox.inFlight--;
        resolvers.forEach((resolve, i) => resolve(replies[i] as Reply));
      },
      () => {
        outbox.inFlight--;
        attempt?.undo?.();
        for (const resolve of resolvers) resolve(sending as Promise<never>);
      },
    );
  }
}
