import { backOff, type Clock } from '../../clock.js';
import type { EntryRecord } from '../../codec/record.js';
import { CacheUnavailableError, LoadTimeoutError, OriginOverloadedError } from '../../errors.js';
import type { Store } from '../../store/store.js';
import type { Membership } from '../membership.js';
import type { EngineSettings } from '../settings.js';
import type { Wakeups } from '../wakeups.js';
import type { Watches } from '../watches.js';
import type { Compensation } from '../write/compensation.js';
import { Answer, type Outcome, settle } from './answer.js';
import type { Call } from './call.js';
import { understands } from './definition.js';
import { Flight, Flights } from './flights.js';
import type { Lease, Loaded, Loader } from './loader.js';
import type { Origin } from './origin.js';
import type { Found, Records } from './records.js';
import type { Refresher } from './refresher.js';

/** How often a waiter asks again, in case the message that should wake it is lost. */
const POLL_MS = { first: 20, longest: 200 };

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

  constructor(private readonly parts: ReadPathParts) {
    this.flights = new Flights(parts.membership);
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
      if (!record || record.freshUntil <= store.now() || compensation.covers(call))
        return undefined;
      return records.open(flight, record, 'store');
    } catch (error) {
      if (error instanceof CacheUnavailableError) return undefined;
      throw error;
    } finally {
      flight.watch.release();
    }
  }

  private joinOrLead(call: Call): Promise<Answer> {
    const ahead = this.flights.join(call);
    if (ahead) {
      this.waitingFor(ahead.call, call);
      return ahead.answer.then((answer) => this.share(answer, call));
    }
    const flight = new Flight(call, this.parts.watches.watch(call.guards));
    this.flights.add(flight);
    return (flight.answer = this.fly(flight));
  }

  private async fly(flight: Flight): Promise<Answer> {
    try {
      if (!this.parts.membership.trusted) await flight.board();
      return await this.fetch(flight);
    } catch (error) {
      if (error instanceof CacheUnavailableError)
        return await this.unguarded(flight, 'unavailable');
      return await this.failed(flight, error);
    } finally {
      this.flights.remove(flight);
      flight.watch.release();
    }
  }

  private async fetch(flight: Flight): Promise<Answer> {
    const { store, clock, settings, records, loader, wakeups, compensation } = this.parts;
    const { call, watch } = flight;
    const { cache, entry } = call;
    if (compensation.covers(call)) return this.unguarded(flight, 'unavailable');
    if (cache.filter && call.guard && (await cache.filter.excludes(call.id, watch))) {
      return new Answer('rejected', undefined, undefined, false);
    }

    let found: Found = await records.find(flight);
    for (let polls = 0, giveUpAt = Infinity; ;) {
      const { bytes, record, stamp } = found;
      if (stamp === undefined) return this.unguarded(flight, 'fenced');
      if (compensation.covers(call)) return this.unguarded(flight, 'unavailable');
      const hit = record && this.serve(flight, record);
      if (hit) return hit;

      // The seat comes first, so that nobody anywhere waits for a lease whose holder is queueing.
      let claim, lease: Lease | undefined, loaded: Loaded | undefined;
      try {
        await call.seat.take();
        claim = await store.entries.claim(call.claim(stamp, bytes, settings.fillLeaseMs));
        if (claim.status === 'granted') {
          lease = { id: claim.lease, stamp, watch };
          loaded = await loader.loadUnder(lease, call);
        }
      } finally {
        call.seat.leave();
      }
      if (lease && loaded) return this.fill(flight, lease, loaded);
      if (claim.status === 'fenced') return this.unguarded(flight, 'fenced');

      if (claim.status === 'leased') {
        const { timeoutMs } = cache.limit.settings;
        giveUpAt = Math.min(giveUpAt, clock.now() + timeoutMs + settings.fillLeaseMs);
        if (clock.now() >= giveUpAt) throw new LoadTimeoutError(cache.name, timeoutMs);
        call.invocation.batch?.park();
        await wakeups.wait(entry, backOff(polls++, POLL_MS.first, POLL_MS.longest));
      }
      found = await records.find(flight, claim.status === 'filled' ? claim.record : undefined);
    }
  }

  /** The answer that a valid record gives, unless it is too old. */
  private serve(flight: Flight, record: EntryRecord): Answer | undefined {
    const { store, records, refresher } = this.parts;
    const { call, newerThan } = flight;
    if (newerThan !== undefined && record.storedAt <= newerThan) return undefined;
    const now = store.now();
    const overdueMs = now - record.freshUntil;
    if (overdueMs < 0 || (call.pinned && record.kind === 'value')) {
      if (newerThan === undefined) refresher.aheadIfAging(call, record, now);
      return records.open(flight, record, 'store');
    }
    if (newerThan !== undefined || record.kind !== 'value') return undefined;
    if (overdueMs < call.policy.staleWhileRevalidateMs) {
      refresher.start(call, record.storedAt);
      return records.open(flight, record, 'stale');
    }
    if (overdueMs < call.policy.staleIfErrorMs) flight.fallback = record;
    return undefined;
  }

  private async fill(flight: Flight, lease: Lease, loaded: Loaded): Promise<Answer> {
    const { loader, records } = this.parts;
    const answer = loader.answer(flight.call, 'loaded', loaded);
    const record = await loader.fill(lease, flight.call, loaded);
    if (record) return records.keep(flight, record, answer);
    const failed = loaded.result.failed && !loaded.encoded && !loaded.exclusive;
    return (failed ? await this.standIn(flight) : undefined) ?? answer;
  }

  private async failed(flight: Flight, error: unknown): Promise<Answer> {
    if (error instanceof OriginOverloadedError) flight.call.cache.counters.overloaded++;
    const failure = new Answer('loaded', undefined, { failed: true, error }, false);
    return (await this.standIn(flight)) ?? failure;
  }

  /** The expired value, under `staleIfError`, provided that no write came during the load. */
  private async standIn(flight: Flight): Promise<Answer | undefined> {
    const { membership, records } = this.parts;
    if (!flight.fallback || !flight.watch.intact) return undefined;
    const record = membership.trusted
      ? flight.fallback
      : (await records.find(flight).catch(() => undefined))?.record;
    return record && records.open(flight, record, 'stale');
  }

  /** Goes to the origin and stores nothing. */
  private async unguarded(flight: Flight, outcome: 'fenced' | 'unavailable'): Promise<Answer> {
    const { call } = flight;
    if (flight.newerThan !== undefined) return new Answer(outcome, undefined, undefined, false);
    const { answer, led } = await this.flights.shareUnguarded(
      flight,
      (starting) => this.loadAlone(call, outcome, starting),
      (leader) => this.waitingFor(leader, call),
    );
    return led ? answer : this.share(answer, call);
  }

  private async loadAlone(call: Call, outcome: Outcome, starting?: () => void): Promise<Answer> {
    const { loader } = this.parts;
    try {
      await call.seat.take();
      starting?.();
      return loader.answer(call, outcome, await loader.load(call));
    } catch (error) {
      if (error instanceof OriginOverloadedError) call.cache.counters.overloaded++;
      return new Answer(outcome, undefined, { failed: true, error }, false);
    } finally {
      call.seat.leave();
    }
  }

  private waitingFor(leader: Call, follower: Call): void {
    if (follower.parent) leader.seat.promote();
    follower.invocation.batch?.park();
  }

  /** What a caller gets of another's answer: a copy, the same error, or else a load of its own. */
  private share(answer: Answer, call: Call): Answer | Promise<Answer> {
    const { outcome, snapshot, result } = answer;
    if (answer.exclusive) return this.loadAlone(call, outcome);
    if (snapshot && !understands(call.invocation, snapshot)) return this.loadAlone(call, 'loaded');
    const own = outcome === 'loaded' ? 'merged' : outcome;
    const failure = snapshot ? undefined : result;
    return new Answer(own, snapshot, failure, call.policy.frozen).stored(
      answer.storedAt,
      answer.freshFor,
    );
  }
}

/** Runs a method as if it were not cached. */
export async function bypass(method: () => unknown): Promise<Answer> {
  return new Answer('bypassed', undefined, await settle(method), false);
}
