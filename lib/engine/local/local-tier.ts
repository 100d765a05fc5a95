import { LRUCache } from 'lru-cache';
import type { Clock } from '../../clock.js';
import type { Membership } from '../membership.js';
import type { LocalSettings } from '../settings.js';
import type { InvalidationListener } from '../watches.js';
import type { LocalEntry } from './local-entry.js';
import type { Popularity } from './popularity.js';

/** The share of the tier where every new entry gets a chance to be read again. */
const WINDOW_SHARE = 0.1;

/**
 * The entries in this process's memory, bounded by count and by bytes.
 *
 * A new entry joins a small window. When it leaves that, it stays only if it is read more often
 * than the entry that it would push out, so a scan cannot displace the hot set (W-TinyLFU).
 */
export class LocalTier implements InvalidationListener {
  bytes = 0;
  private readonly window: LRUCache<LocalEntry, LocalEntry>;
  private readonly main: LRUCache<LocalEntry, LocalEntry>;
  private readonly pinned = new Set<LocalEntry>();
  private windowBytes = 0;
  /** A hit only counts itself; recency and frequency catch up before anything is evicted. */
  private recentlyHit: LocalEntry[] = [];

  constructor(
    private readonly settings: LocalSettings,
    private readonly membership: Membership,
    private readonly popularity: Popularity,
    private readonly clock: Clock,
  ) {
    this.window = new LRUCache({ max: settings.maxEntries + 1 });
    this.main = new LRUCache({ max: settings.maxEntries + 1 });
  }

  get size(): number {
    return this.window.size + this.main.size + this.pinned.size;
  }

  /** The entry in a slot, if it may be served. This is the whole of a memory hit. */
  recall(table: Map<unknown, LocalEntry>, slot: unknown): LocalEntry | undefined {
    const entry = table.get(slot);
    if (entry === undefined) return undefined;
    const now = this.clock.now();
    if (now >= this.membership.trustedUntil || !entry.watch.intact) return undefined;
    if (now >= entry.reviewAt) {
      if (now >= entry.expiresAt) return undefined;
      entry.reviewAt = (now + entry.expiresAt) / 2;
      entry.aging = true;
    }
    if (entry.hits++ === 0) this.recentlyHit.push(entry);
    return entry;
  }

  /** Takes in an entry, unless it was invalidated while it was being read. */
  keep(entry: LocalEntry): void {
    if (!entry.watch.intact) return;
    this.forget(entry.table, entry.slot);
    if (entry.size > this.settings.maxBytes) return;
    this.countHits();
    entry.watch.retain();
    entry.snapshot.retain();
    entry.table.set(entry.slot, entry);
    this.bytes += entry.size;
    if (entry.expiresAt === Infinity) {
      this.pinned.add(entry);
    } else {
      this.window.set(entry, entry);
      this.windowBytes += entry.size;
    }
    this.drainWindow();
    while (this.isOverfull()) this.remove(oldest(this.main) ?? oldest(this.window) ?? entry);
  }

  forget(table: Map<unknown, LocalEntry>, slot: unknown): void {
    const entry = table.get(slot);
    if (entry) this.remove(entry);
  }

  /** Brings recency and frequency up to date. */
  countHits(): void {
    if (this.recentlyHit.length === 0) return;
    for (const entry of this.recentlyHit) {
      this.popularity.record(entry, entry.hits);
      entry.hits = 0;
      if (!this.main.get(entry)) this.window.get(entry);
    }
    this.recentlyHit = [];
  }

  invalidated(): void {
    // Each entry's watch tells; it leaves when it is replaced or evicted.
  }

  emptied(): void {
    for (const entry of [...this.window.keys(), ...this.main.keys(), ...this.pinned]) {
      this.remove(entry);
    }
  }

  private drainWindow(): void {
    const { maxEntries, maxBytes, admission } = this.settings;
    const share = admission === 'lru' ? 1 : WINDOW_SHARE;
    while (
      this.window.size > 1 &&
      (this.window.size > share * maxEntries || this.windowBytes > share * maxBytes)
    ) {
      const candidate = this.window.pop();
      if (!candidate) return;
      this.windowBytes -= candidate.size;
      this.main.set(candidate, candidate);
      this.makeRoomFor(candidate);
    }
  }

  private makeRoomFor(candidate: LocalEntry): void {
    while (this.isOverfull()) {
      const victim = oldest(this.main) ?? candidate;
      const loser = this.worth(victim) < this.worth(candidate) ? victim : candidate;
      this.remove(loser);
      if (loser !== candidate) continue;
      // Otherwise one popular entry at the old end would turn every candidate away.
      this.main.get(victim);
      return;
    }
  }

  private worth(entry: LocalEntry): number {
    const servable = entry.watch.intact && this.clock.now() < entry.expiresAt;
    return servable ? this.popularity.frequency(entry) : -1;
  }

  private isOverfull(): boolean {
    return this.size > this.settings.maxEntries || this.bytes > this.settings.maxBytes;
  }

  private remove(entry: LocalEntry): void {
    if (this.window.delete(entry)) this.windowBytes -= entry.size;
    else if (!this.main.delete(entry)) this.pinned.delete(entry);
    this.bytes -= entry.size;
    entry.table.delete(entry.slot);
    entry.watch.release();
  }
}

function oldest(entries: LRUCache<LocalEntry, LocalEntry>): LocalEntry | undefined {
  return entries.rkeys().next().value ?? undefined;
}
