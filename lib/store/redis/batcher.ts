interface Batch<Item, Reply> {
  items: Item[];
  resolvers: ((reply: Reply) => void)[];
  rejecters: ((error: unknown) => void)[];
}

/** Gathers what one turn of the event loop asks of each slot into few commands. */
export class Batcher<Item, Reply> {
  private readonly open = new Map<number, Batch<Item, Reply>>();
  private scheduled = false;

  /** A full batch leaves at once, so that Redis works on it while the next is being gathered. */
  constructor(
    private readonly size: number,
    private readonly send: (slot: number, items: Item[]) => Promise<Reply[]>,
  ) {}

  add(slot: number, item: Item): Promise<Reply> {
    return new Promise((resolve, reject) => {
      let batch = this.open.get(slot);
      if (!batch) this.open.set(slot, (batch = { items: [], resolvers: [], rejecters: [] }));
      batch.resolvers.push(resolve);
      batch.rejecters.push(reject);
      if (batch.items.push(item) >= this.size) {
        this.flush(slot, batch);
      } else if (!this.scheduled) {
        this.scheduled = true;
        setImmediate(this.flushAll);
      }
    });
  }

  private readonly flushAll = (): void => {
    this.scheduled = false;
    for (const [slot, batch] of this.open) this.flush(slot, batch);
  };

  private flush(slot: number, { items, resolvers, rejecters }: Batch<Item, Reply>): void {
    this.open.delete(slot);
    this.send(slot, items).then(
      (replies) => resolvers.forEach((resolve, i) => resolve(replies[i] as Reply)),
      (error: unknown) => rejecters.forEach((reject) => reject(error)),
    );
  }
}
