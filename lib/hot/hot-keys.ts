import { backOff, type Timer } from '../clock.js';
import type { Context } from '../engine/background.js';
import { bestEffort } from '../engine/best-effort.js';
import type { Cache } from '../engine/cache.js';
import type { Engine } from '../engine/engine.js';
import { Call } from '../engine/read/call.js';
import {
  type Address,
  addressOf,
  type Definition,
  type Invocation,
} from '../engine/read/definition.js';
import { type Owner, Reader } from '../engine/read/reader.js';
import type { InvalidationListener } from '../engine/watches.js';
import { ROOT_GUARD } from '../store/address.js';
import { HotTable } from './hot-table.js';

/** Late enough for the caller's own read to have made the entry. */
const FIRST_CHECK_MS = 250;
const AFTER_WRITE_MS = { first: 10, longest: 500 };

/** How the keys of one `@HotKey` method are kept. */
export interface HotSettings {
  refreshMs: number;
  idleMs: number;
  maxKeys: number;
  warm: readonly (readonly unknown[])[];
}

interface HotKey {
  readonly call: Call;
  readonly context: Context;
  readonly isPinned: () => boolean;
  usedAt: number;
  active: boolean;
  /** It is among the `warm` keys, or has had a value, so a failure does not retire it. */
  proven: boolean;
  /** A write has come since its last refresh began. */
  written: boolean;
  /** Unset while the key is being refreshed. */
  timer: Timer | undefined;
  fencedPolls: number;
}

/** The entries of one method that stay in memory and are refreshed on a schedule. */
export class HotKeys implements InvalidationListener {
  readonly reader: Reader;
  private readonly keys = new HotTable<HotKey>();
  private readonly stopListening: () => void;
  private stopped = false;

  constructor(
    private readonly engine: Engine,
    private readonly cache: Cache,
    definition: Definition,
    owner: Owner,
    private readonly settings: HotSettings,
  ) {
    checkWarm(settings, definition);
    // Whichever instance still uses a key refreshes or prolongs its record well within this time.
    const keepMs = 3 * settings.refreshMs + cache.limit.settings.timeoutMs;
    this.reader = new Reader(
      engine,
      cache,
      {
        ...definition,
        policy: { ...definition.policy, keepMs },
        refreshAhead: false,
        onRead: (invocation, address) => this.used(invocation, address),
      },
      owner,
    );
    this.stopListening = engine.watches.listen(this);
  }

  /** Loads the `warm` keys. One that fails is reported, and tried again on schedule. */
  async start(): Promise<void> {
    if (this.reader.isBypassed()) return;
    const waiting = this.settings.warm.values();
    const workers = Math.min(this.settings.warm.length, this.cache.limit.settings.concurrency);
    await Promise.all(
      Array.from({ length: workers }, async () => {
        for (const args of waiting) await this.warm(args);
      }),
    );
  }

  stop(): void {
    this.stopped = true;
    this.stopListening();
    for (const key of this.keys.under(ROOT_GUARD)) this.retire(key);
  }

  invalidated(guards: readonly string[]): void {
    for (const guard of guards) {
      for (const key of this.keys.under(guard)) {
        if (key.timer && !key.written) this.schedule(key, AFTER_WRITE_MS.first);
        key.written = true;
      }
    }
  }

  emptied(): void {
    this.invalidated([ROOT_GUARD]);
  }

  private async warm(args: readonly unknown[]): Promise<void> {
    const invocation = { ...this.reader.plain(undefined), args };
    try {
      const address = addressOf(this.cache, this.reader.definition, invocation);
      const reading = this.reader.value(invocation);
      const key = address && this.keys.at(address);
      if (key) key.proven = true;
      await reading;
    } catch (error) {
      const cache = this.cache.name;
      const message = `A key of "${cache}" could not be loaded at start-up`;
      this.engine.monitor.emit({ type: 'problem', source: 'refresh', cache, message, error });
    }
  }

  /** Past `maxKeys`, further keys are cached in the ordinary way. */
  private used(invocation: Invocation, address: Address): void {
    const key = this.keys.at(address) ?? this.adopt(invocation, address);
    if (!key) return;
    key.usedAt = this.engine.clock.now();
    invocation.isPinned = key.isPinned;
  }

  private adopt(invocation: Invocation, address: Address): HotKey | undefined {
    if (this.keys.size >= this.settings.maxKeys || this.stopped) return undefined;
    const isPinned = (): boolean => key.active;
    const { self, args, inputs, method, identity } = invocation;
    const kept = { self, args, inputs, method, identity, isPinned };
    const call = new Call(this.cache, this.reader.definition, kept, address);
    const key: HotKey = {
      call,
      context: this.engine.refresher.contextOf(call),
      isPinned,
      usedAt: 0,
      active: true,
      proven: false,
      written: false,
      timer: undefined,
      fencedPolls: 0,
    };
    this.keys.add(key);
    this.schedule(key, Math.min(this.settings.refreshMs, FIRST_CHECK_MS));
    return key;
  }

  private schedule(key: HotKey, ms: number): void {
    const { clock, background } = this.engine;
    key.timer?.cancel();
    key.timer = clock.background(ms, () => {
      key.timer = undefined;
      key.written = false;
      void background.start(() => this.refresh(key).then((next) => this.plan(key, next)));
    });
  }

  private plan(key: HotKey, nextMs: number | undefined): void {
    if (!key.active) return;
    if (nextMs === undefined) this.retire(key);
    else this.schedule(key, key.written ? Math.min(nextMs, AFTER_WRITE_MS.first) : nextMs);
  }

  /** Says when to refresh next; `undefined` if the key is not worth keeping. */
  private async refresh(key: HotKey): Promise<number | undefined> {
    const { clock, store, refresher } = this.engine;
    const { refreshMs, idleMs } = this.settings;
    const { call } = key;
    if (clock.now() - key.usedAt > idleMs) return undefined;

    // All instances get here at about the same time. One wins the lease; the rest take its record.
    const answer = await refresher.run(call, store.now() - refreshMs, key.context);
    if (answer === 'impossible') return undefined;
    if (answer === 'failed') {
      // Otherwise junk keys that always throw would take the places of real ones.
      if (!key.proven && !this.isInMemory(key)) return undefined;
      await bestEffort(store.entries.prolong(call.entry, call.policy.keepMs));
      return refreshMs;
    }
    if (answer.outcome === 'fenced') {
      return backOff(key.fencedPolls++, AFTER_WRITE_MS.first, AFTER_WRITE_MS.longest);
    }
    key.fencedPolls = 0;
    if (answer.outcome === 'unavailable') return refreshMs;
    if (answer.snapshot?.kind !== 'value') return undefined;
    key.proven = true;
    if (answer.storedAt !== undefined) return answer.storedAt + refreshMs - store.now();
    // The new value was kept out, as by `unless`. That must not make the old one last for ever.
    this.unpin(key);
    return refreshMs;
  }

  private retire(key: HotKey): void {
    key.active = false;
    key.timer?.cancel();
    this.keys.delete(key);
    this.unpin(key);
  }

  private isInMemory({ call: { address } }: HotKey): boolean {
    return address.table.get(address.slot)?.expiresAt === Infinity;
  }

  private unpin(key: HotKey): void {
    const { table, slot } = key.call.address;
    if (this.isInMemory(key)) this.engine.local?.forget(table, slot);
  }
}

function checkWarm({ warm, maxKeys }: HotSettings, { scope }: Definition): void {
  if (warm.length > 0 && scope) {
    throw new TypeError(
      '`warm` cannot load a scoped method, since start-up has no scope. Set `scope: false`, or leave `warm` out',
    );
  }
  if (warm.length > maxKeys) {
    throw new RangeError(`\`warm\` lists ${warm.length} keys, but \`maxKeys\` is ${maxKeys}`);
  }
}
