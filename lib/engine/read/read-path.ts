import { backOff, type Clock } from '../../clock.js';
import { CacheUnavailableError, LoadTimeoutError } from '../../errors.js';
import type { Claim } from '../../store/entries.js';
import type { Store } from '../../store/store.js';
import { AGING_SHARE } from '../local/local-entry.js';
import type { Membership } from '../membership.js';
import type { EngineSettings } from '../settings.js';
import type { Wakeups } from '../wakeups.js';
import type { Watches } from '../watches.js';
import type { Compensation } from '../write/compensation.js';
import { Answer, settle } from './answer.js';
import type { Call } from './call.js';
import { Flight, Flights } from './flights.js';
import type { Lease, Loaded, Loader } from './loader.js';
import type { Origin } from './origin.js';
import type { Found, Records } from './records.js';
import type { Refresher } from './refresher.js';
import { failure, Sharing } from './sharing.js';

/** How often a waiter asks again, in case the message that should wake it is lost. */
const POLL_MS = { first: 20, longest: 200 };
/** After this many loads with no hit between, a cache counts as cold. */
const COLD_STREAK = 500;

/** What the read path works with. */
export interface ReadPathParts {
  store: Store;
  clock: Clock;
  settings: EngineSettings;
  membership: Membership;
  watches: Watches;
  wakeups: Wakeups;
  compensation: Compensation;
  origin: Origin;
  records: Records;
  loader: Loader;
  refresher: Refresher;
}

/** Every read that memory cannot answer: the store, then a lease, then the load, then the fill. */
export class ReadPath {
  private readonly flights: Flights;
  private readonly sharing: Sharing;

  constructor(private readonly parts: ReadPathParts) {
    this.flights = new Flights(parts.membership);
    this.sharing = new Sharing(this.flights, parts.loader);
  }

  /** Answers a caller. */
  read(call: Call): Promise<Answer> {
    const parent = (call.parent = this.parts.origin.current);
    if (parent === undefined) return this.joinOrLead(call);
    // A load that asks for its own entry would wait for itself.
    if (parent.isLoading(call.entry)) return bypass(() => call.run());
    return parent.blockOn(this.joinOrLead(call));
  }

  /**
   * Sees to it that a record stored after `newerThan` exists, loading it if no other instance
   * does. Under a fence or in an outage it loads nothing, since nothing could be stored.
   */
  refresh(call: Call, newerThan: number): Promise<Answer> {
    return this.fly(new Flight(call, this.parts.watches.watch(call.guards), newerThan));
  }

  /** The fresh stored value, if there is one. It never loads. */
  async peek(call: Call): Promise<Answer | undefined> {
    const { watches, records, store, compensation } = this.parts;
    if (compensation.covers(call)) return undefined;
    const flight = new Flight(call, watches.watch(call.guards));
    try {
      const { record } = await records.find(flight);
      const now = store.now();
      const fresh = record && record.freshUntil > now && !compensation.covers(call);
      return fresh ? records.open(flight, record, 'store', now) : undefined;
    } catch (error) {
      if (error instanceof CacheUnavailableError) return undefined;
      throw error;
    } finally {
      flight.watch.release();
    }
  }

  private joinOrLead(call: Call): Promise<Answer> {
    const ahead = this.flights.join(call);
    if (ahead) return this.sharing.follow(ahead, call);
    const flight = new Flight(call, this.parts.watches.watch(call.guards));
    this.flights.add(flight);
    return (flight.answer = this.fly(flight));
  }

  private async fly(flight: Flight): Promise<Answer> {
    const { membership, compensation, records } = this.parts;
    const { call, watch } = flight;
    const { filter } = call.cache;
    try {
      if (!membership.trusted) await flight.board();
      if (compensation.covers(call)) return await this.sharing.unguarded(flight, 'unavailable');
      if (filter && call.guard && (await filter.excludes(call.id, watch))) {
        return new Answer('rejected', undefined, { failed: false, value: null }, false);
      }
      const found = await (isCold(call) ? records.presumeMissing(flight) : records.find(flight));
      const hit = this.serve(flight, found);
      return hit instanceof Answer ? hit : await (hit ?? this.miss(flight, found));
    } catch (error) {
      if (error instanceof CacheUnavailableError) {
        return await this.sharing.unguarded(flight, 'unavailable');
      }
      return (await this.standIn(flight)) ?? failure(call, 'loaded', error);
    } finally {
      this.flights.remove(flight);
      watch.release();
    }
  }

  /** The answer that a record gives, if it is valid and not too old. */
  private serve(flight: Flight, { record }: Found): Answer | Promise<Answer> | undefined {
    const { store, records, refresher, compensation } = this.parts;
    const { call, newerThan } = flight;
    if (!record || compensation.covers(call)) return undefined;
    call.cache.missStreak = 0;
    if (newerThan !== undefined && record.storedAt <= newerThan) return undefined;
    const now = store.now();
    const overdueMs = now - record.freshUntil;
    if (overdueMs < 0 || (call.pinned && record.kind === 'value')) {
      const hit = records.open(flight, record, 'store', now);
      const isAging = now - record.storedAt >= AGING_SHARE * (record.freshUntil - record.storedAt);
      return hit && isAging && newerThan === undefined ? this.renew(flight, hit) : hit;
    }
    if (newerThan !== undefined || record.kind !== 'value') return undefined;
    if (overdueMs < call.policy.staleWhileRevalidateMs) {
      refresher.start(call, record.storedAt);
      return records.open(flight, record, 'stale', now);
    }
    if (overdueMs < call.policy.staleIfErrorMs) flight.fallback = record;
    return undefined;
  }

  private renew(flight: Flight, hit: Answer): Answer | Promise<Answer> {
    // Later callers are to get the record, and not wait for its successor.
    this.flights.remove(flight);
    return this.parts.refresher.ahead(flight.call, hit) ?? hit;
  }

  /** Loads under a lease, or waits for the instance that has it. */
  private async miss(flight: Flight, first: Found): Promise<Answer> {
    const { store, settings, records, loader, compensation } = this.parts;
    const { call, watch } = flight;
    for (let { bytes, stamp } = first; ;) {
      if (stamp === undefined) return this.sharing.unguarded(flight, 'fenced');
      if (compensation.covers(call)) return this.sharing.unguarded(flight, 'unavailable');

      // The seat comes first, so that nobody anywhere waits for a lease whose holder is queueing.
      let claim: Claim, lease: Lease | undefined, loaded: Loaded | undefined;
      try {
        const queueing = call.seat.take();
        if (queueing) await queueing;
        claim = await store.entries.claim(call.claim(stamp, bytes, settings.fillLeaseMs));
        if (claim.status === 'granted') {
          lease = { id: claim.lease, stamp, watch };
          loaded = await loader.load(call, lease);
        }
      } finally {
        call.seat.leave();
      }

      if (lease && loaded) {
        call.cache.missStreak++;
        const answer = loader.answer(call, 'loaded', loaded);
        const record = await loader.fill(lease, call, loaded);
        if (record) return records.keep(flight, record, answer, store.now());
        const failed = loaded.result.failed && !loaded.encoded && !loaded.exclusive;
        return (failed ? await this.standIn(flight) : undefined) ?? answer;
      }
      if (claim.status === 'fenced') return this.sharing.unguarded(flight, 'fenced');
      if (claim.status === 'leased') await this.awaitHolder(flight);

      const found = await records.find(
        flight,
        claim.status === 'filled' ? claim.record : undefined,
      );
      const hit = this.serve(flight, found);
      if (hit) return hit;
      ({ bytes, stamp } = found);
    }
  }

  private awaitHolder(flight: Flight): Promise<void> {
    const { clock, settings, wakeups } = this.parts;
    const { cache, entry, invocation } = flight.call;
    const { timeoutMs } = cache.limit.settings;
    flight.waitingSince ??= clock.now();
    if (clock.now() - flight.waitingSince >= timeoutMs + settings.fillLeaseMs) {
      throw new LoadTimeoutError(cache.name, timeoutMs);
    }
    invocation.batch?.park();
    return wakeups.wait(entry, backOff(flight.polls++, POLL_MS.first, POLL_MS.longest));
  }

  /** The expired value, under `staleIfError`, provided that no write came during the load. */
  private async standIn(flight: Flight): Promise<Answer | undefined> {
    const { membership, records, store } = this.parts;
    if (!flight.fallback || !flight.watch.intact) return undefined;
    const record = membership.trusted
      ? flight.fallback
      : (await records.find(flight).catch(() => undefined))?.record;
    return record && records.open(flight, record, 'stale', store.now());
  }
}

/**
 * While a cache does nothing but miss, as after a start or a failover, looking first is a wasted
 * round trip: the request for a lease also gives the record, if there is one. That request needs a
 * seat, which a hit must never wait for.
 */
function isCold({ cache }: Call): boolean {
  return cache.missStreak >= COLD_STREAK && cache.limit.hasRoom(false);
}

/** Runs a method as if it were not cached. */
export async function bypass(method: () => unknown): Promise<Answer> {
  return new Answer('bypassed', undefined, await settle(method), false);
}
