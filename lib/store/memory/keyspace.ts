import type { Clock } from '../../clock.js';
import { TOKEN_LENGTH } from '../guards.js';

interface Item {
  value: unknown;
  expiresAt: number;
  bytes: number;
}

/** What an item costs besides its payload. */
const ITEM_BYTES = 200;

/** A view of the records of one kind. */
export interface Table<T> {
  get(name: string): T | undefined;
  set(name: string, value: T, lifeMs?: number, bytes?: number): void;
  delete(name: string): void;
  /** Milliseconds until the record expires; 0 if there is none. */
  life(name: string): number;
  expire(name: string, lifeMs: number): void;
}

/** The records of the embedded store. Like Redis's, they expire and can be evicted. */
export class Keyspace {
  private readonly items = new Map<string, Item>();
  private sweeper = this.items.entries();
  private bytes = 0;
  private minted = 0;

  constructor(
    private readonly clock: Clock,
    private readonly maxBytes: number,
  ) {}

  now(): number {
    return this.clock.now();
  }

  /** A token that was never given before. */
  mint(): string {
    return (++this.minted).toString(36).padStart(TOKEN_LENGTH, '0');
  }

  /** The keys of all records, as `kind:name`. */
  keys(): string[] {
    return [...this.items.keys()];
  }

  evict(key: string): void {
    this.bytes -= this.items.get(key)?.bytes ?? 0;
    this.items.delete(key);
  }

  table<T>(kind: string): Table<T> {
    const keyOf = (name: string): string => `${kind}:${name}`;
    return {
      get: (name) => this.find(keyOf(name))?.value as T | undefined,
      set: (name, value, lifeMs = Infinity, bytes = 0): void => {
        this.put(keyOf(name), { value, expiresAt: this.now() + lifeMs, bytes: bytes + ITEM_BYTES });
      },
      delete: (name): void => {
        this.evict(keyOf(name));
      },
      life: (name) => Math.max((this.find(keyOf(name))?.expiresAt ?? 0) - this.now(), 0),
      expire: (name, lifeMs): void => {
        const item = this.find(keyOf(name));
        if (item) item.expiresAt = this.now() + lifeMs;
      },
    };
  }

  private find(key: string): Item | undefined {
    const item = this.items.get(key);
    return item && item.expiresAt > this.now() ? item : undefined;
  }

  private put(key: string, item: Item): void {
    this.evict(key);
    this.items.set(key, item);
    this.bytes += item.bytes;
    // Looking at more items than are added keeps expired ones from piling up, with no timer.
    this.sweepOne();
    this.sweepOne();
    for (let left = this.items.size; this.bytes > this.maxBytes && left > 0; left--) {
      this.sweepOne();
    }
  }

  /** When the store is full, it gives up the records that it keeps for each cached key. */
  private sweepOne(): void {
    const next = this.sweeper.next();
    if (next.done) {
      this.sweeper = this.items.entries();
      return;
    }
    const [key, item] = next.value;
    const spare = this.bytes > this.maxBytes && /^(value|token|version|written):/.test(key);
    if (spare || item.expiresAt <= this.now()) this.evict(key);
  }
}
