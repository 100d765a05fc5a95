import type { Snapshot } from '../snapshot.js';

/** Where an answer came from. */
export type Outcome =
  /** This process's memory. */
  | 'memory'
  /** Redis, or the embedded store. */
  | 'store'
  /** An expired entry, under `staleWhileRevalidate` or `staleIfError`. */
  | 'stale'
  /** This caller's own load, after a miss. */
  | 'loaded'
  /** Another caller's load. */
  | 'merged'
  /** The origin, because a write was under way. */
  | 'fenced'
  /** The origin, because the store was unavailable. */
  | 'unavailable'
  /** The method, without the cache. */
  | 'bypassed'
  /** `acceptKey` or the Bloom filter. */
  | 'rejected';

/** What a method returned or threw. */
export type Result = { failed: false; value: unknown } | { failed: true; error: unknown };

/** Turns the outcome of `work` into a `Result`. */
export async function settle(work: () => unknown): Promise<Result> {
  try {
    return { failed: false, value: await work() };
  } catch (error) {
    return { failed: true, error };
  }
}

/** Returns a result's value, or throws its error. */
export function unwrap(result: Result): unknown {
  if (result.failed) throw result.error;
  return result.value;
}

/** What one caller gets from a read. */
export class Answer {
  /** How much longer the stored value is fresh, in milliseconds; 0 if none is stored. */
  freshFor = 0;
  /** When the stored value was loaded, on the store's clock; `undefined` if none is stored. */
  storedAt: number | undefined;
  /** The result is this caller's alone, whether a value or an error. */
  exclusive = false;

  constructor(
    readonly outcome: Outcome,
    /** The result in a form that can be given to any caller. */
    readonly snapshot: Snapshot | undefined,
    /** What the method itself gave, for the caller who ran it. */
    readonly result: Result | undefined,
    private readonly frozen: boolean,
  ) {}

  /** Returns the value, or throws the error. */
  take(): unknown {
    const { snapshot, result } = this;
    if (result && !(this.frozen && snapshot && !result.failed)) return unwrap(result);
    return snapshot?.take(this.frozen);
  }

  /** Says when the stored value was loaded, and how long it stays fresh. */
  stored(storedAt: number | undefined, freshFor: number): this {
    this.storedAt = storedAt;
    this.freshFor = freshFor;
    return this;
  }
}
