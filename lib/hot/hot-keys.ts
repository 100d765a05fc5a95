import { backOff, type Timer } from '../clock.js';
import type { Context } from '../engine/background.js';
import { bestEffort } from '../engine/best-effort.js';
import type { Cache } from '../engine/cache.js';
import type { Engine } from '../engine/engine.js';
import { Call } from '../engine/read/call.js';
import type { Address, Definition, Invocation } from '../engine/read/definition.js';
import { type Owner, Reader } from '../engine/read/reader.js';
import type { InvalidationListener, Watch } from '../engine/watches.js';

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
  call: Call;
  context: Context;
  usedAt: number;
  active: boolean;
  isPinned: () => boolean;
  /** Broken by a write, after which the key is reloaded. */
  watch: Watch;
  /** Unset while the key is being refreshed, or is about to be after a write. */
  timer: Timer | undefined;
  fencedPolls: number;
}

/** The entries of one method that stay in memory and are refreshed on a schedule. */
export class HotKeys implements InvalidationListener {
  readonly reader: Reader;
  private readonly direct = new Map<unknown, HotKey>();
  private readonly variants = new Map<unknown, HotKey>();
  private readonly stopListening: () => void;
  private stopped = false;

  constructor(
    private readonly engine: Engine,
    private readonly cache: Cache,
    definition: Definition,
    owner: Owner,
    private readonly settings: HotSettings,
  ) {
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

  get size(): number {
    return this.direct.size + this.variants.size;
  }

  /** Loads the `warm` keys. One that fails is reported, and tried again on schedule. */
  async start(): Promise<void> {
    const cache = this.cache.name;
    const loads = this.settings.warm.map(async (args) => {
      try {
        await this.reader.value({ ...this.reader.plain(undefined), args });
      } catch (error) {
        const message = `A key of "${cache}" could not be loaded at start-up`;
        this.engine.monitor.emit({ type: 'problem', source: 'refresh', cache, message, error });
      }
    });
    await Promise.all(loads);
  }

  stop(): void {
    this.stopped = true;
    this.stopListening();
    for (const key of this.keys()) this.retire(key);
  }

  invalidated(): void {
    for (const key of this.keys()) {
      if (!key.timer || key.watch.intact) continue;
      key.timer.cancel();
      key.timer = undefined;
      this.engine.clock.background(AFTER_WRITE_MS.first, () => this.begin(key));
    }
  }

  emptied(): void {
    this.invalidated();
  }

  private *keys(): Iterable<HotKey> {
    yield* this.direct.values();
    yield* this.variants.values();
  }

  private tableOf({ placement }: Address): Map<unknown, HotKey> {
    return placement === 'direct' ? this.direct : this.variants;
  }

  /** Past `maxKeys`, further keys are cached in the ordinary way. */
  private used(invocation: Invocation, address: Address): void {
    const key = this.tableOf(address).get(address.slot) ?? this.adopt(invocation, address);
    if (!key) return;
    key.usedAt = this.engine.clock.now();
    invocation.isPinned = key.isPinned;
  }

  private adopt(invocation: Invocation, address: Address): HotKey | undefined {
    if (this.size >= this.settings.maxKeys || this.stopped) return undefined;
    const { refresher, watches } = this.engine;
    const isPinned = (): boolean => key.active;
    const { self, args, inputs, method, identity } = invocation;
    const kept = { self, args, inputs, method, identity, isPinned };
    const call = new Call(this.cache, this.reader.definition, kept, address);
    const key: HotKey = {
      ...{ call, isPinned, active: true, usedAt: 0, fencedPolls: 0, timer: undefined },
      context: refresher.contextOf(call),
      watch: watches.watch(call.guards),
    };
    this.tableOf(address).set(address.slot, key);
    this.schedule(key, Math.min(this.settings.refreshMs, FIRST_CHECK_MS));
    return key;
  }

  private schedule(key: HotKey, ms: number): void {
    key.timer = this.engine.clock.background(ms, () => this.begin(key));
  }

  private begin(key: HotKey): void {
    key.timer = undefined;
    if (!key.active) return;
    void this.engine.background.start(async () => {
      const nextMs = await this.refresh(key).catch(() => undefined);
      if (!key.active) return;
      if (nextMs === undefined) this.retire(key);
      else this.schedule(key, key.watch.intact ? nextMs : Math.min(nextMs, AFTER_WRITE_MS.first));
    }, key.context);
  }

  /** Says when to refresh next; `undefined` if the key is not worth keeping. */
  private async refresh(key: HotKey): Promise<number | undefined> {
    const { clock, store, refresher, watches } = this.engine;
    const { refreshMs, idleMs } = this.settings;
    const { call } = key;
    if (clock.now() - key.usedAt > idleMs) return undefined;
    key.watch.release();
    key.watch = watches.watch(call.guards);

    // Every instance gets here at about the same time. One wins the lease, and the rest adopt its record.
    const answer = await refresher.run(call, store.now() - refreshMs);
    if (answer?.outcome === 'fenced') {
      return backOff(key.fencedPolls++, AFTER_WRITE_MS.first, AFTER_WRITE_MS.longest);
    }
    key.fencedPolls = 0;
    if (answer?.storedAt !== undefined) {
      return answer.snapshot?.kind === 'value'
        ? answer.storedAt + refreshMs - store.now()
        : undefined;
    }
    if (answer ? answer.outcome === 'rejected' || answer.exclusive : !call.isUnchanged())
      return undefined;
    await bestEffort(store.entries.prolong(call.entry, call.policy.keepMs));
    return refreshMs;
  }

  private retire(key: HotKey): void {
    const { address } = key.call;
    key.active = false;
    key.timer?.cancel();
    key.watch.release();
    this.tableOf(address).delete(address.slot);
    if (address.table.get(address.slot)?.expiresAt === Infinity) {
      this.engine.local?.forget(address.table, address.slot);
    }
  }
}
