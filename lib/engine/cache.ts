import type { Clock } from '../clock.js';
import type { ValueCodec } from '../codec/value.js';
import { cacheGuard, cacheId, ROOT_GUARD } from '../store/address.js';
import { FrequencySketch } from './local/frequency-sketch.js';
import type { LocalEntry } from './local/local-entry.js';
import { CacheCounters } from './monitor.js';
import { OriginLimit } from './read/origin-limit.js';
import type { Reader } from './read/reader.js';
import type { OriginSettings } from './settings.js';
import type { Watch } from './watches.js';

/** Knows of keys that cannot exist. */
export interface KeyFilter {
  excludes(id: string, watch: Watch): Promise<boolean>;
}

/** What this instance holds for one cache name. */
export class Cache {
  readonly id: string;
  /** The guards that all its entries depend on. */
  readonly guards: readonly string[];
  /** Keeps its keys apart from other caches' in the frequency sketch. */
  readonly hash: number;
  readonly counters = new CacheCounters();
  readonly limit: OriginLimit;
  /** Entries in memory whose call had one number or string, by that argument. */
  readonly direct = new Map<unknown, LocalEntry>();
  /** All other entries in memory, by variant. */
  readonly variants = new Map<unknown, LocalEntry>();
  /** The decorated method that defines its entries, if this app has it. */
  reader: Reader | undefined;
  filter: KeyFilter | undefined;
  /** Loads since the store last had a valid record for a read. */
  missStreak = 0;

  constructor(
    readonly name: string,
    /** Each cache learns its own classes, so that two of one name are never confused. */
    readonly codec: ValueCodec,
    origin: OriginSettings,
    clock: Clock,
  ) {
    this.id = cacheId(name);
    this.hash = FrequencySketch.hash(name);
    this.guards = [ROOT_GUARD, cacheGuard(this.id)];
    this.limit = new OriginLimit(name, origin, clock);
  }
}
