import type { Cache } from '../engine/cache.js';
import type { Call } from '../engine/read/call.js';
import type { InvalidationListener, Watches } from '../engine/watches.js';
import { isKeyOfAnotherCache } from '../store/address.js';

/** The most keys and tags that can be written during one warm-up. */
export const MAX_LOGGED_WRITES = 1_000_000;

/** Everything that could touch one cache and was written, on any instance, since the log began. */
export class WriteLog implements InvalidationListener {
  readonly close: () => void;
  private readonly guards = new Set<string>();
  private complete = true;

  constructor(
    watches: Watches,
    private readonly cache: Cache,
  ) {
    this.close = watches.listen(this);
  }

  touches(call: Call): boolean {
    return this.guards.size > 0 && call.guards.some((guard) => this.guards.has(guard));
  }

  assertComplete(): void {
    if (this.complete) return;
    throw new Error(
      `Warming "${this.cache.name}" stopped, because writes may have been missed: ` +
        `Redis reconnected, or more than ${MAX_LOGGED_WRITES} keys were written. Run it again`,
    );
  }

  invalidated(guards: readonly string[]): void {
    if (!this.complete) return;
    for (const guard of guards)
      if (!isKeyOfAnotherCache(guard, this.cache.id)) this.guards.add(guard);
    if (this.guards.size > MAX_LOGGED_WRITES) this.emptied();
  }

  emptied(): void {
    this.complete = false;
    this.guards.clear();
  }
}
