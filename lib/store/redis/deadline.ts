import { performance } from 'node:perf_hooks';

/** A timer that is later than this was held up by the event loop, not by Redis. */
const LATE_MS = 20;
/** Enough for a few round trips, once the loop runs again. */
const GRACE_MS = 50;

/** Redis did not answer in time. */
export class DeadlineError extends Error {
  constructor(timeoutMs: number) {
    super(`Redis did not answer within ${Math.round(timeoutMs)} ms`);
  }
}

/**
 * Rejects if `reply` takes longer than `timeoutMs`. A busy process is not an outage: replies that
 * have arrived are read first, for as long as `progress` shows that there are more.
 */
export function within<T>(
  timeoutMs: number,
  reply: Promise<T>,
  progress: () => number = () => 0,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const dueAt = performance.now() + timeoutMs;
    let settled = false;
    const judge = (): void => {
      const before = progress();
      setImmediate(() => {
        if (settled) return;
        if (progress() === before) reject(new DeadlineError(timeoutMs));
        else judge();
      });
    };
    let timer = setTimeout(() => {
      if (performance.now() - dueAt < LATE_MS) judge();
      else timer = setTimeout(judge, GRACE_MS);
    }, timeoutMs);
    const stop = (): void => {
      settled = true;
      clearTimeout(timer);
    };
    reply.then(resolve, reject);
    reply.then(stop, stop);
  });
}
