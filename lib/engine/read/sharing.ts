import { OriginOverloadedError } from '../../errors.js';
import { Answer, type Outcome } from './answer.js';
import type { Call } from './call.js';
import { understands } from './definition.js';
import type { Flight, Flights } from './flights.js';
import type { Loader } from './loader.js';

/** A load whose result is not stored, because of a fence or an outage. */
interface UnguardedLoad {
  call: Call;
  /** In the count of `Flights`. Infinite until the method is called. */
  startedAt: number;
  answer: Promise<Answer>;
}

/** Gives one caller's answer to others who asked for the same entry. */
export class Sharing {
  private readonly unguardedLoads = new Map<string, UnguardedLoad>();

  constructor(
    private readonly flights: Flights,
    private readonly loader: Loader,
  ) {}

  /** The answer of a flight that `call` has joined. */
  follow(flight: Flight, call: Call): Promise<Answer> {
    waitFor(flight.call, call);
    return flight.answer.then((answer) => this.share(answer, call));
  }

  /**
   * Goes to the origin and stores nothing. Nothing tells when such a load is outdated, so only the
   * callers who arrived before it started share it. Later ones share the next.
   */
  async unguarded(flight: Flight, outcome: 'fenced' | 'unavailable'): Promise<Answer> {
    const { call } = flight;
    if (flight.newerThan !== undefined) return new Answer(outcome, undefined, undefined, false);
    this.flights.remove(flight);
    for (let other; (other = this.unguardedLoads.get(call.entry));) {
      const usable = other.startedAt > flight.lastArrival;
      waitFor(other.call, call);
      const answer = await other.answer;
      if (usable) return this.share(answer, call);
    }
    const own = { call, startedAt: Infinity } as UnguardedLoad;
    this.unguardedLoads.set(call.entry, own);
    const starting = (): void => void (own.startedAt = this.flights.nextMoment());
    own.answer = this.loadAlone(call, outcome, starting).finally(() =>
      this.unguardedLoads.delete(call.entry),
    );
    return own.answer;
  }

  /** What a caller gets of another's answer: a copy, the same error, or else a load of its own. */
  private share(answer: Answer, call: Call): Answer | Promise<Answer> {
    const { outcome, snapshot, result, storedAt, freshFor } = answer;
    if (answer.exclusive) return this.loadAlone(call, outcome);
    if (snapshot && !understands(call.invocation, snapshot)) return this.loadAlone(call, 'loaded');
    const own = outcome === 'loaded' ? 'merged' : outcome;
    const error = snapshot ? undefined : result;
    return new Answer(own, snapshot, error, call.policy.frozen).stored(storedAt, freshFor);
  }

  private async loadAlone(call: Call, outcome: Outcome, starting?: () => void): Promise<Answer> {
    try {
      await call.seat.take();
      starting?.();
      return this.loader.answer(call, outcome, await this.loader.load(call));
    } catch (error) {
      return failure(call, outcome, error);
    } finally {
      call.seat.leave();
    }
  }
}

/** The answer of a read that never got to run its method. */
export function failure({ cache }: Call, outcome: Outcome, error: unknown): Answer {
  if (error instanceof OriginOverloadedError) cache.counters.overloaded++;
  return new Answer(outcome, undefined, { failed: true, error }, false);
}

function waitFor(leader: Call, follower: Call): void {
  if (follower.parent) leader.seat.promote();
  follower.invocation.batch?.park();
}
