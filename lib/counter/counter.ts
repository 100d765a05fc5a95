import { randomUUID } from 'node:crypto';
import { sleep, type Timer } from '../clock.js';
import { keyId } from '../codec/key.js';
import type { TypeRegistry } from '../codec/value.js';
import { bestEffort } from '../engine/best-effort.js';
import type { Engine } from '../engine/engine.js';
import { type Result, settle } from '../engine/read/answer.js';
import { cacheId } from '../store/address.js';
import type { CounterBatch } from '../store/features.js';
import { fingerprint } from '../store/filter-bits.js';

/** The most keys of one counter that can wait for a flush. */
export const MAX_PENDING_KEYS = 1_000_000;
const FLUSH_MS = 1000;
const KEYS_PER_BATCH = 1000;
const SHUTDOWN = { retryMs: 100, patienceMs: 2000 };

/** Counts that are added up in memory, and flushed to the store in batches. */
export class Counter {
  private readonly id: string;
  private readonly writer = randomUUID();
  private pending = new Map<string, number>();
  /** Each shard's batches, in order. One stays as it is until confirmed, so a retry is a repeat. */
  private readonly outbox = new Map<number, CounterBatch[]>();
  private sequence = 0;
  private flushing: Promise<void> = Promise.resolve();
  /** The flush that waits for the running one. All who ask meanwhile share it. */
  private next: Promise<void> | undefined;
  private timer: Timer | undefined;
  private stopped = false;

  /** @internal */
  constructor(
    private readonly engine: Engine,
    private readonly types: TypeRegistry,
    private readonly name: string,
  ) {
    this.id = cacheId(name);
  }

  /** Adds a whole number to a key's count. It does no I/O. */
  add(key: unknown, amount: number = 1): void {
    if (this.stopped) throw new Error(`The counter "${this.name}" has been shut down`);
    const id = this.idOf(key);
    const sum = (this.pending.get(id) ?? 0) + wholeNumber(amount);
    if (!Number.isSafeInteger(sum)) {
      throw new TypeError(`The counter "${this.name}" counts safe integers; got ${String(amount)}`);
    }
    if (this.pending.size >= MAX_PENDING_KEYS && !this.pending.has(id)) {
      throw new RangeError(
        `${MAX_PENDING_KEYS} keys of the counter "${this.name}" are waiting for Redis`,
      );
    }
    this.pending.set(id, sum);
    this.schedule();
  }

  /** A key's count: all that this instance has added, and all that the others have flushed. */
  async get(key: unknown): Promise<number> {
    const id = this.idOf(key);
    const { shard } = fingerprint(id);
    const read = (): Promise<number> => this.engine.store.counters.read(this.id, shard, id);
    if (!this.outbox.has(shard)) {
      const { sequence } = this;
      const stored = await read();
      if (sequence === this.sequence) return stored + (this.pending.get(id) ?? 0);
    }
    // Until a batch is confirmed, nothing tells whether the store's count includes it.
    await this.flush();
    return read();
  }

  /** Sends what has been added so far. If that fails, nothing is lost and it is tried again. */
  flush(): Promise<void> {
    if (this.next) return this.next;
    this.next = this.flushing.then(async () => {
      this.next = undefined;
      // In an outage, new counts keep merging in memory rather than pile up as batches.
      await this.send();
      this.seal();
      await this.send();
    });
    this.flushing = bestEffort(this.next);
    return this.next;
  }

  /** @internal */
  async stop(): Promise<void> {
    this.stopped = true;
    this.timer?.cancel();
    const { clock, monitor } = this.engine;
    const giveUpAt = clock.now() + SHUTDOWN.patienceMs;
    let result: Result;
    while ((result = await settle(() => this.flush())).failed && clock.now() < giveUpAt) {
      await sleep(clock, SHUTDOWN.retryMs);
    }
    if (!result.failed) return;
    const message = `Counts of "${this.name}" were lost: Redis was unavailable at shutdown`;
    monitor.emit({ type: 'problem', source: 'counter', message, error: result.error });
  }

  private idOf(key: unknown): string {
    if (key === undefined)
      throw new TypeError(`The key of the counter "${this.name}" is undefined`);
    return keyId(key, this.types);
  }

  private schedule(): void {
    if (this.timer || this.stopped) return;
    this.timer = this.engine.clock.background(FLUSH_MS, () => {
      this.timer = undefined;
      void this.engine.background.start(() => this.flush().catch(() => this.schedule()));
    });
  }

  private seal(): void {
    const open = new Map<number, Map<string, number>>();
    for (const [id, amount] of this.pending) {
      const { shard } = fingerprint(id);
      let increments = open.get(shard);
      if (!increments || increments.size >= KEYS_PER_BATCH) {
        open.set(shard, (increments = new Map<string, number>()));
        const batch = { writer: this.writer, sequence: ++this.sequence, increments };
        this.outbox.set(shard, [...(this.outbox.get(shard) ?? []), batch]);
      }
      increments.set(id, amount);
    }
    this.pending = new Map();
  }

  private async send(): Promise<void> {
    const shards = [...this.outbox].map(async ([shard, batches]) => {
      for (let batch; (batch = batches[0]); batches.shift()) {
        await this.engine.store.counters.add(this.id, shard, batch);
      }
      this.outbox.delete(shard);
    });
    await Promise.allSettled(shards);
    await Promise.all(shards);
  }
}

/** Amounts often come from a request, as text. */
function wholeNumber(amount: unknown): number {
  const isText = typeof amount === 'string' && amount.trim() !== '';
  return isText || typeof amount === 'number' || typeof amount === 'bigint' ? Number(amount) : NaN;
}
