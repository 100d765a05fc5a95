import { performance } from 'node:perf_hooks';

/** A scheduled callback. */
export interface Timer {
  cancel(): void;
}

/** The source of time for the engine and the embedded store. */
export interface Clock {
  /** Monotonic milliseconds. */
  now(): number;
  /** Schedules a callback that a caller is waiting for. */
  after(ms: number, callback: () => void): Timer;
  /** Schedules a callback that does not keep the process alive. */
  background(ms: number, callback: () => void): Timer;
}

/** Node runs a timer with a longer delay at once. */
const LONGEST_DELAY_MS = 2 ** 31 - 1;

class SystemTimer implements Timer {
  private readonly timeout: NodeJS.Timeout;

  constructor(ms: number, callback: () => void, keepsAlive: boolean) {
    this.timeout = setTimeout(callback, Math.min(Math.max(Math.ceil(ms), 1), LONGEST_DELAY_MS));
    if (!keepsAlive) this.timeout.unref();
  }

  cancel(): void {
    clearTimeout(this.timeout);
  }
}

/** Real time. */
export const systemClock: Clock = {
  now: () => performance.now(),
  after: (ms, callback) => new SystemTimer(ms, callback, true),
  background: (ms, callback) => new SystemTimer(ms, callback, false),
};

/** Resolves after `ms`. */
export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

/** Calls `callback` in the background every `ms`, until cancelled. */
export function every(clock: Clock, ms: number, callback: () => void): Timer {
  const tick = (): void => {
    timer = clock.background(ms, tick);
    callback();
  };
  let timer = clock.background(ms, tick);
  return {
    cancel(): void {
      timer.cancel();
    },
  };
}

/** Waits for `work`, but no longer than `ms`. */
export async function waitAtMost(clock: Clock, ms: number, work: Promise<unknown>): Promise<void> {
  let timer: Timer | undefined;
  try {
    await Promise.race([work, new Promise<void>((resolve) => (timer = clock.after(ms, resolve)))]);
  } finally {
    timer?.cancel();
  }
}

/** An exponential delay, randomised so that instances do not retry in step. */
export function backOff(attempt: number, firstMs: number, longestMs: number): number {
  return Math.min(firstMs * 2 ** attempt, longestMs) * (0.5 + Math.random() / 2);
}
