import type { Call } from '../engine/read/call.js';
import type { Address } from '../engine/read/definition.js';

/** Keys by their address, for reads, and by their guards, so that a write finds only its own. */
export class HotTable<Key extends { readonly call: Call }> {
  private readonly direct = new Map<unknown, Key>();
  private readonly variants = new Map<unknown, Key>();
  private readonly byGuard = new Map<string, Set<Key>>();

  get size(): number {
    return this.direct.size + this.variants.size;
  }

  at(address: Address): Key | undefined {
    return this.tableOf(address).get(address.slot);
  }

  /** The keys that an invalidation of `guard` drops. */
  under(guard: string): Iterable<Key> {
    return this.byGuard.get(guard) ?? [];
  }

  add(key: Key): void {
    const { address, guards } = key.call;
    this.tableOf(address).set(address.slot, key);
    for (const guard of guards) {
      this.byGuard.set(guard, (this.byGuard.get(guard) ?? new Set<Key>()).add(key));
    }
  }

  delete(key: Key): void {
    const { address, guards } = key.call;
    this.tableOf(address).delete(address.slot);
    for (const guard of guards) {
      const keys = this.byGuard.get(guard);
      if (keys?.delete(key) && keys.size === 0) this.byGuard.delete(guard);
    }
  }

  private tableOf({ placement }: Address): Map<unknown, Key> {
    return placement === 'direct' ? this.direct : this.variants;
  }
}
