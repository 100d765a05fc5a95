import { type Clock, every, type Timer, waitAtMost } from '../clock.js';
import type { ValueCodec } from '../codec/value.js';
import type { Store } from '../store/store.js';
import { Ambient } from './ambient.js';
import { Background } from './background.js';
import { Cache } from './cache.js';
import { LocalTier } from './local/local-tier.js';
import { Popularity } from './local/popularity.js';
import { Membership } from './membership.js';
import type { Monitor } from './monitor.js';
import type { Call } from './read/call.js';
import { Loader } from './read/loader.js';
import { Origin } from './read/origin.js';
import { ReadPath } from './read/read-path.js';
import { Records } from './read/records.js';
import { Refresher } from './read/refresher.js';
import { Results } from './read/results.js';
import type { EngineSettings } from './settings.js';
import type { Snapshot } from './snapshot.js';
import { Stamps } from './stamps.js';
import { Wakeups } from './wakeups.js';
import { Watches } from './watches.js';
import { Compensation } from './write/compensation.js';
import { WritePath } from './write/write-path.js';
import type { WriteScope } from './write/write-scope.js';

/** The most cache names that one app can use. */
export const MAX_CACHES = 10_000;

const DECAY_MS = 60_000;
/** How long shutdown waits for background work, which may be stuck in a slow method. */
const SHUTDOWN_GRACE_MS = 250;

/** One instance of the cache: its read path, its write path, and what they share. */
export class Engine {
  readonly caches = new Map<string, Cache>();
  readonly watches = new Watches();
  readonly scopes = new Ambient<WriteScope>();
  readonly wakeups: Wakeups;
  readonly background = new Background();
  readonly membership: Membership;
  readonly popularity: Popularity;
  readonly local: LocalTier | undefined;
  readonly stamps: Stamps;
  readonly origin: Origin;
  readonly results: Results;
  readonly loader: Loader;
  readonly records: Records;
  readonly refresher: Refresher;
  readonly compensation: Compensation;
  readonly reads: ReadPath;
  readonly writes: WritePath;
  /** Is handed `settings.sampleRate` of all hits. */
  onSample: ((call: Call, snapshot: Snapshot) => void) | undefined;
  private decay: Timer | undefined;

  constructor(
    readonly store: Store,
    private readonly newCodec: () => ValueCodec,
    readonly settings: EngineSettings,
    readonly monitor: Monitor,
    readonly clock: Clock,
  ) {
    const { watches, background } = this;
    const wakeups = (this.wakeups = new Wakeups(clock));
    this.membership = new Membership({
      ...{ bus: store.bus, clock, watches, wakeups, settings },
      onAbandoned: (intent) => void background.start(() => this.writes.takeOver(intent)),
    });
    const popularity = (this.popularity = new Popularity(settings.local?.maxEntries ?? 0));
    this.local =
      settings.local && new LocalTier(settings.local, this.membership, popularity, clock);
    this.stamps = new Stamps(store.guards, this.membership, clock);
    this.origin = new Origin(store.rates, clock, monitor);
    this.results = new Results(settings, monitor, () => store.now());
    this.loader = new Loader(this);
    this.records = new Records(this);
    this.refresher = new Refresher({
      ...{ background, popularity, monitor, origin: this.origin },
      refresh: (call, newerThan) => this.reads.refresh(call, newerThan),
    });
    this.compensation = new Compensation({
      ...{ clock, watches, background, monitor },
      invalidate: (targets, settleMs) => this.writes.invalidate(targets, settleMs),
    });
    this.reads = new ReadPath(this);
    this.writes = new WritePath(this);
    watches.listen(this.stamps);
    if (this.local) watches.listen(this.local);
  }

  /** The cache of a name, made on first use. */
  cache(name: string): Cache {
    let cache = this.caches.get(name);
    if (cache) return cache;
    if (this.caches.size >= MAX_CACHES) {
      throw new RangeError(
        `More than ${MAX_CACHES} cache names are in use; put what varies in the key`,
      );
    }
    this.caches.set(
      name,
      (cache = new Cache(name, this.newCodec(), this.settings.origin, this.clock)),
    );
    return cache;
  }

  /** Connects and joins. If the store is unavailable, that goes on in the background. */
  async start(): Promise<void> {
    await this.store.open();
    await this.membership.start();
    this.decay = every(this.clock, DECAY_MS, () => {
      this.local?.countHits();
      this.popularity.decay();
    });
  }

  async stop(): Promise<void> {
    this.decay?.cancel();
    await waitAtMost(this.clock, SHUTDOWN_GRACE_MS, this.background.idle());
    await this.compensation.stop();
    await this.membership.stop();
    this.watches.empty();
    await this.store.close();
    this.monitor.close();
  }
}
