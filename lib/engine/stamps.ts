import { LRUCache } from 'lru-cache';
import type { Clock } from '../clock.js';
import type { Guards } from '../store/guards.js';
import type { Membership } from './membership.js';
import type { InvalidationListener, Watch } from './watches.js';

const MAX_TOKENS = 10_000;

/**
 * A stamp is the tokens of an entry's guards, read before its load. The entry is valid while they
 * are current. A member keeps tokens in memory, so that a hit reads nothing but its entry.
 */
export class Stamps implements InvalidationListener {
  private readonly tokens = new LRUCache<string, { value: string; livesUntil: number }>({
    max: MAX_TOKENS,
  });

  constructor(
    private readonly store: Guards,
    private readonly membership: Membership,
    private readonly clock: Clock,
  ) {}

  /**
   * The stamp of `guards`, whose tokens will last `lifeMs`; `undefined` if one of them is fenced.
   * `watch` must be on those guards.
   */
  current(
    guards: readonly string[],
    lifeMs: number,
    watch: Watch,
  ): string | Promise<string | undefined> {
    const now = this.clock.now();
    if (now >= this.membership.trustedUntil) return this.fetch(guards, lifeMs, watch);
    let stamp = '';
    for (let i = 0; i < guards.length; i++) {
      const token = this.tokens.get(guards[i] ?? '');
      if (token === undefined || token.livesUntil < now + lifeMs) {
        return this.fetch(guards.slice(i), lifeMs, watch).then((rest) => rest && stamp + rest);
      }
      stamp += token.value;
    }
    return stamp;
  }

  /** As `current`, but from the store, which may have evicted a token and minted another. */
  async fetch(
    guards: readonly string[],
    lifeMs: number,
    watch: Watch,
  ): Promise<string | undefined> {
    const askedAt = this.clock.now();
    const tokens = await Promise.all(guards.map((guard) => this.store.token(guard, lifeMs)));
    let stamp = '';
    for (const [i, guard] of guards.entries()) {
      const token = tokens[i];
      if (!token) return undefined;
      if (watch.intact) {
        this.tokens.set(guard, { value: token.value, livesUntil: askedAt + token.lifeMs });
      }
      stamp += token.value;
    }
    return stamp;
  }

  invalidated(guards: readonly string[]): void {
    for (const guard of guards) this.tokens.delete(guard);
  }

  emptied(): void {
    this.tokens.clear();
  }
}
