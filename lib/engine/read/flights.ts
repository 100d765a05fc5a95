import { BusyMap } from '../../busy-map.js';
import type { EntryRecord } from '../../codec/record.js';
import type { Membership } from '../membership.js';
import type { Watch } from '../watches.js';
import type { Answer } from './answer.js';
import type { Call } from './call.js';

/** A read on its way through the store, which other callers of the same entry may join. */
export class Flight {
  answer!: Promise<Answer>;
  /** Its first command has not been sent yet, so any caller may join. */
  boarding = false;
  /** When its latest caller arrived, in `Flights`' own count. */
  lastArrival = 0;
  /** An expired value that may stand in if the load fails. */
  fallback: EntryRecord | undefined;
  /** Since when, and how often, it has found the lease with someone else. */
  waitingSince: number | undefined;
  polls = 0;

  constructor(
    readonly call: Call,
    /** On the entry's guards since before the first command. */
    readonly watch: Watch,
    /** For a refresh: only a record stored after this time will do. */
    readonly newerThan?: number,
  ) {}

  /** Holds the first command back for the callers of this turn, who could not join later. */
  async board(): Promise<void> {
    this.boarding = true;
    await Promise.resolve();
    this.boarding = false;
  }
}

/**
 * Merges concurrent callers. Taking another caller's result is a cache hit in disguise, so it is
 * allowed only where a write that returned before the caller arrived cannot have been missed.
 */
export class Flights {
  private readonly flights = new BusyMap<string, Flight>();
  private moment = 0;

  constructor(private readonly membership: Membership) {}

  /** The flight whose answer is good for a caller who arrives now, if there is one. */
  join(call: Call): Flight | undefined {
    const flight = this.flights.get(call.entry);
    if (flight === undefined || !call.isCoveredBy(flight.call.tags)) return undefined;
    if (!flight.boarding && !(flight.watch.intact && this.membership.trusted)) return undefined;
    flight.lastArrival = this.nextMoment();
    return flight;
  }

  add(flight: Flight): void {
    flight.lastArrival = this.nextMoment();
    this.flights.set(flight.call.entry, flight);
  }

  /** Closes a flight to further callers. */
  remove(flight: Flight): void {
    if (this.flights.get(flight.call.entry) === flight) this.flights.delete(flight.call.entry);
  }

  /** Orders arrivals and the starts of loads. */
  nextMoment(): number {
    return ++this.moment;
  }
}
