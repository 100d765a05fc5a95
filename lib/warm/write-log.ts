import { sleep } from '../clock.js';
import type { Cache } from '../engine/cache.js';
import type { Engine } from '../engine/engine.js';
import type { Call } from '../engine/read/call.js';
import type { InvalidationListener } from '../engine/watches.js';
import { SHARED_GUARDS } from '../engine/write/target.js';
import { CacheUnavailableError } from '../errors.js';
import { isKeyOfAnotherCache } from '../store/address.js';
import { FILTER_SHARDS, fingerprint } from '../store/filter-bits.js';

/** The most keys and tags that can be written during one warm-up. */
export const MAX_LOGGED_WRITES = 1_000_000;

const WAIT = { pollMs: 2, patienceMs: 5000 };

/** Every write that could touch one cache, on any instance, and ended after the log was opened. */
export class WriteLog implements InvalidationListener {
  private readonly guards = new Set<string>();
  /** Writes that had begun before are not announced again. The store has their fingerprints. */
  private earlier = { keys: new Set<string>(), shared: new Set<string>() };
  private missed = false;
  private stopListening: (() => void) | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly cache: Cache,
  ) {}

  async open(): Promise<void> {
    if (!(await this.until(() => this.engine.membership.trusted)))
      throw new CacheUnavailableError(new Error('Writes cannot be heard'));
    this.stopListening = this.engine.watches.listen(this);
    const [keys, shared] = await Promise.all([
      this.underWay(this.cache.id),
      this.underWay(SHARED_GUARDS),
    ]);
    this.earlier = { keys, shared };
  }

  close(): void {
    this.stopListening?.();
  }

  /** Waits to hear of every write so far. Being a member is too little: not all writers wait for one. */
  async catchUp(): Promise<void> {
    const { membership } = this.engine;
    const head = await membership.head();
    if (!(await this.until(() => this.missed || membership.hasApplied(head)))) this.emptied();
  }

  /** Whether the source's value for `call` may be from before a write. */
  touches(call: Call): boolean {
    const { guards, earlier } = this;
    return (
      this.missed ||
      this.engine.compensation.covers(call) ||
      (guards.size > 0 && call.guards.some((guard) => guards.has(guard))) ||
      isAmong(earlier.keys, call.id) ||
      (earlier.shared.size > 0 && call.stamped.some((guard) => isAmong(earlier.shared, guard)))
    );
  }

  assertComplete(): void {
    if (!this.missed) return;
    throw new Error(
      `Warming "${this.cache.name}" stopped, because writes may have been missed: ` +
        `Redis reconnected, or more than ${MAX_LOGGED_WRITES} keys were written. Run it again`,
    );
  }

  invalidated(guards: readonly string[]): void {
    if (this.missed) return;
    for (const guard of guards) {
      if (!isKeyOfAnotherCache(guard, this.cache.id)) this.guards.add(guard);
    }
    if (this.guards.size > MAX_LOGGED_WRITES) this.emptied();
  }

  emptied(): void {
    this.missed = true;
    this.guards.clear();
  }

  private async underWay(cache: string): Promise<Set<string>> {
    const { filters } = this.engine.store;
    const shards = Array.from({ length: FILTER_SHARDS }, (_, i) => filters.writing(cache, i));
    return new Set((await Promise.all(shards)).flat());
  }

  private async until(holds: () => boolean): Promise<boolean> {
    const { clock } = this.engine;
    const giveUpAt = clock.now() + WAIT.patienceMs;
    while (!holds()) {
      if (clock.now() > giveUpAt) return false;
      await sleep(clock, WAIT.pollMs);
    }
    return true;
  }
}

function isAmong(fingerprints: ReadonlySet<string>, id: string): boolean {
  return fingerprints.size > 0 && fingerprints.has(fingerprint(id).hashes);
}
