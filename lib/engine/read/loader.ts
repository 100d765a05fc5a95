import { type Clock, every, type Timer } from '../../clock.js';
import type { EntryRecord } from '../../codec/record.js';
import type { Store } from '../../store/store.js';
import { bestEffort } from '../best-effort.js';
import type { Monitor } from '../monitor.js';
import type { EngineSettings } from '../settings.js';
import { Snapshot } from '../snapshot.js';
import type { Stamps } from '../stamps.js';
import type { Watch } from '../watches.js';
import { Answer, type Outcome, type Result, settle } from './answer.js';
import type { Call } from './call.js';
import type { Origin } from './origin.js';
import type { Encoded, Results, Terms } from './results.js';

/** A method's result, and its stored form if it has one. */
export interface Loaded {
  result: Result;
  encoded: Encoded | undefined;
  /** It belongs to the caller who ran the method alone. */
  exclusive: boolean;
}

/** A granted fill lease, and the tokens that were read before it. */
export interface Lease {
  id: string;
  stamp: string;
  watch: Watch;
}

/** What the loader works with. */
export interface LoaderParts {
  store: Store;
  clock: Clock;
  monitor: Monitor;
  origin: Origin;
  results: Results;
  stamps: Stamps;
  settings: EngineSettings;
}

/** The two halves of a miss: running the method, and storing what it gave. */
export class Loader {
  constructor(private readonly parts: LoaderParts) {}

  /**
   * Runs a call's method. The caller must hold its seat. A lease is kept alive meanwhile, for at
   * most the load timeout.
   */
  load(call: Call, lease?: Lease): Promise<Loaded> {
    const { origin, results } = this.parts;
    const { cache, seat, invocation } = call;
    const { batch } = invocation;
    const unchanged = call.isUnchanged();
    const renewal = lease && this.keepAlive(call, lease);
    seat.entries.add(call.entry);
    const loading = batch
      ? settle(() => batch.load())
      : origin.attempt(cache, seat, () => call.run());
    return loading.then((result) => {
      renewal?.cancel();
      if (!unchanged || invocation.isPrivate?.())
        return { result, encoded: undefined, exclusive: true };
      const encoded = results.encode(call, result);
      return { result, encoded, exclusive: !encoded && !result.failed };
    });
  }

  /** Stores a result if it may be, and ends the lease either way. Gives the stored record. */
  async fill(lease: Lease, call: Call, loaded: Loaded): Promise<EntryRecord | undefined> {
    const { store, results, stamps, monitor } = this.parts;
    const { encoded } = loaded;
    const terms = encoded && results.terms(call, loaded.result);
    try {
      if (terms && (terms.version === undefined || (await this.isNewest(lease, call, terms)))) {
        const { record, bytes, lifeMs } = results.record(call, encoded, terms, lease.stamp);
        if (terms.ttlMs > call.policy.ttlMs)
          await stamps.current(call.stamped, lifeMs, lease.watch);
        if (await store.entries.fill(call.entry, lease.id, bytes, lifeMs)) {
          monitor.fills.add(call.entry, record);
          return record;
        }
      } else {
        await store.entries.release(call.entry, lease.id);
      }
      if (terms) call.cache.counters.refusedFills++;
    } catch {
      // The store has reported its outage, and the lease runs out by itself.
    }
    return undefined;
  }

  /** What the caller who ran the method gets. */
  answer(call: Call, outcome: Outcome, { result, encoded, exclusive }: Loaded): Answer {
    const snapshot = encoded && new Snapshot(call.cache.codec, encoded.payload, encoded.kind);
    const answer = new Answer(outcome, snapshot, result, call.policy.frozen);
    answer.exclusive = exclusive;
    return answer;
  }

  private keepAlive({ entry }: Call, lease: Lease): Timer {
    const { store, clock, settings } = this.parts;
    return every(clock, settings.fillLeaseMs / 3, () => {
      void bestEffort(store.entries.renew(entry, lease.id, settings.fillLeaseMs));
    });
  }

  /** A replica that lags can give a row older than one that was already seen. */
  private async isNewest(
    { watch }: Lease,
    call: Call,
    { version, ttlMs }: Terms,
  ): Promise<boolean> {
    if (call.guard === undefined || version === undefined) return true;
    // The write that overtook this load may have been told to forget the version.
    if (!watch.intact) return false;
    return this.parts.store.guards.raiseVersion(call.guard, version, call.recordLife(ttlMs));
  }
}
