import { nextTick } from 'node:process';
import { setImmediate } from 'node:timers';
import type { Session } from './link.js';
import type { Server } from './server.js';

interface Batch<Item, Reply> {
  items: Item[];
  resolvers: ((reply: Reply | Promise<never>) => void)[];
}

/** Gathers what one turn of the event loop asks of each slot into few commands. */
export class Batcher<Item, Reply> {
  private readonly open = new Map<number, Batch<Item, Reply>>();
  private scheduled = false;
  private inFlight = 0;

  /** A full batch leaves at once, so that Redis works on it while the next is being gathered. */
  constructor(
    private readonly size: number,
    private readonly send: (slot: number, items: Item[]) => Promise<Reply[]>,
  ) {}

  add(slot: number, item: Item): Promise<Reply> {
    return new Promise((resolve) => {
      let batch = this.open.get(slot);
      if (!batch) this.open.set(slot, (batch = { items: [], resolvers: [] }));
      batch.resolvers.push(resolve);
      if (batch.items.push(item) >= this.size) {
        this.flush(slot, batch);
      } else if (!this.scheduled) {
        this.scheduled = true;
        // A lone caller is not held up; under load, the rest of the turn's requests are worth the wait.
        if (this.inFlight === 0) nextTick(this.flushAll);
        else setImmediate(this.flushAll);
      }
    });
  }

  private readonly flushAll = (): void => {
    this.scheduled = false;
    for (const [slot, batch] of this.open) this.flush(slot, batch);
  };

  private flush(slot: number, { items, resolvers }: Batch<Item, Reply>): void {
    this.open.delete(slot);
    this.inFlight++;
    const sending = this.send(slot, items);
    sending.then(
      (replies) => {
        this.inFlight--;
        resolvers.forEach((resolve, i) => resolve(replies[i] as Reply));
      },
      () => {
        this.inFlight--;
        for (const resolve of resolvers) resolve(sending as Promise<never>);
      },
    );
  }
}

/** A batcher whose batches go to a server as one command each. */
export function batcherOf<Item, Reply>(
  server: Server,
  size: number,
  timeoutMs: number,
  command: (items: Item[], session: Session) => Promise<Reply[]>,
): Batcher<Item, Reply> {
  const { isCluster } = server.client;
  return new Batcher(size, (slot, items) =>
    server.send(slot, timeoutMs, (session) => {
      if (isCluster) holdWrites(session);
      return command(items, session);
    }),
  );
}

/** In a cluster nearly every key is a command of its own. They can still share one system call. */
function holdWrites({ connection: { stream } }: Session): void {
  if (stream.writableCorked > 0) return;
  stream.cork();
  nextTick(() => stream.uncork());
}
