import type { Engine } from '../engine/engine.js';
import type { Call } from '../engine/read/call.js';
import type { Loaded } from '../engine/read/loader.js';
import type { Reader } from '../engine/read/reader.js';
import type { Watch } from '../engine/watches.js';
import type { Claim } from '../store/entries.js';
import type { WriteLog } from './write-log.js';

const FULL_AT = { keys: 256, bytes: 512 * 1024 };
const FENCED: Claim = { status: 'fenced' };
const NOT_TO_BE_STORED: Loaded = {
  result: { failed: false, value: undefined },
  encoded: undefined,
  exclusive: false,
};

interface Item extends Loaded {
  call: Call;
  /** `undefined` while one of its guards is fenced. */
  stamp: string | undefined;
  claim: Claim;
}

/** Some entries of a warm-up, which go through each step together. */
export class Chunk {
  private readonly items: Item[] = [];
  private bytes = 0;

  constructor(
    private readonly engine: Engine,
    private readonly reader: Reader,
  ) {}

  get size(): number {
    return this.items.length;
  }

  get isFull(): boolean {
    return this.size >= FULL_AT.keys || this.bytes >= FULL_AT.bytes;
  }

  /** The value is encoded at once, since a source may reuse its row object. */
  add(pair: unknown): this {
    const { reader, engine } = this;
    const { name } = reader.cache;
    if (!Array.isArray(pair) || pair.length !== 2 || pair[0] === undefined) {
      throw new TypeError(`Each entry to warm "${name}" with must be a [key, value] pair`);
    }
    const call = reader.callOf(reader.plain(pair[0]));
    if (!call) throw new Error(`"${name}" is scoped, so it can be warmed only within a scope`);
    const result = { failed: false, value: pair[1] as unknown } as const;
    const encoded = engine.results.encode(call, result);
    this.items.push({ call, result, encoded, exclusive: false, stamp: undefined, claim: FENCED });
    this.bytes += encoded?.payload.length ?? 0;
    return this;
  }

  /** Says how many entries were stored. */
  async store(log: WriteLog, hasFilter: boolean): Promise<number> {
    const { watches, loader } = this.engine;
    const watch = watches.watch(this.reader.cache.guards);
    try {
      await Promise.all([this.readStamps(watch), hasFilter && this.addToFilter()]);
      await this.claim(this.items);
      await this.claim(this.items.filter((item) => this.isOutdated(item)));
      // Once this holds, every write that ended before a lease was granted has been heard of.
      await log.catchUp();
      const fills: Promise<unknown>[] = [];
      for (const item of this.items) {
        const { call, claim, stamp = '' } = item;
        if (claim.status !== 'granted') continue;
        const loaded = log.touches(call) ? NOT_TO_BE_STORED : item;
        fills.push(loader.fill({ id: claim.lease, stamp, watch }, call, loaded));
      }
      const records = await Promise.all(fills);
      log.assertComplete();
      return records.filter(Boolean).length;
    } finally {
      watch.release();
    }
  }

  /** Entries with the same guards have the same stamp, so that is read once. */
  private async readStamps(watch: Watch): Promise<void> {
    const { stamps } = this.engine;
    const reads = new Map<string, string | Promise<string | undefined>>();
    for (const { call } of this.items) {
      if (reads.has(stampIdOf(call))) continue;
      for (const guard of call.stamped.slice(call.cache.guards.length)) watch.add(guard);
      reads.set(stampIdOf(call), stamps.current(call.stamped, call.tokenLife, watch));
    }
    const stampOf = new Map(
      await Promise.all([...reads].map(async ([id, read]) => [id, await read] as const)),
    );
    for (const item of this.items) item.stamp = stampOf.get(stampIdOf(item.call));
  }

  /** A row that was imported past the module would otherwise be cached, and still turned away. */
  private async addToFilter(): Promise<void> {
    const { filters } = this.engine.store;
    await Promise.all(this.items.map(({ call }) => filters.add(call.cache.id, call.id, 'warm', 0)));
  }

  private async claim(items: readonly Item[]): Promise<void> {
    const { store, settings } = this.engine;
    const claims = await Promise.all(
      items.map(({ call, stamp, claim }) => {
        if (stamp === undefined) return Promise.resolve(FENCED);
        const seen = claim.status === 'filled' ? claim.record : undefined;
        return store.entries.claim(call.claim(stamp, seen, settings.fillLeaseMs));
      }),
    );
    items.forEach((item, i) => (item.claim = claims[i] ?? FENCED));
  }

  private isOutdated({ claim, stamp = '' }: Item): boolean {
    return claim.status === 'filled' && !this.engine.records.isFresh(claim.record, stamp);
  }
}

/** Within one cache, only an entry's tags and its key's own guard make its stamp differ. */
function stampIdOf({ direct, tags, guard = '' }: Call): string {
  return direct ? tags : `${tags} ${guard}`;
}
