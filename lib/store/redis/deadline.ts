import { performance } from 'node:perf_hooks';
import { clearTimeout, setImmediate, setTimeout } from 'node:timers';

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

interface Deadline {
  dueAt: number;
  graced: boolean;
  progress: () => number;
  expire: () => void;
}

/** Nearly every command is answered in time, so all share one timer rather than each set its own. */
const pending = new Set<Deadline>();
let alarm: { at: number; timer: NodeJS.Timeout } | undefined;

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
    const expire = (): void => reject(new DeadlineError(timeoutMs));
    const deadline = { dueAt: performance.now() + timeoutMs, graced: false, progress, expire };
    pending.add(deadline);
    setAlarm(deadline.dueAt);
    reply.then(
      (value) => {
        pending.delete(deadline);
        resolve(value);
      },
      (error: unknown) => {
        pending.delete(deadline);
        reject(error instanceof Error ? error : new Error(String(error)));
      },
    );
  });
}

function setAlarm(at: number): void {
  if (alarm && alarm.at <= at) return;
  clearTimeout(alarm?.timer);
  // The socket that the reply would come on keeps the process alive.
  alarm = { at, timer: setTimeout(ring, Math.min(at - performance.now(), 60_000)).unref() };
}

function ring(): void {
  const now = performance.now();
  let next = Infinity;
  for (const deadline of pending) {
    if (now - deadline.dueAt >= LATE_MS && !deadline.graced) {
      deadline.graced = true;
      deadline.dueAt = now + GRACE_MS;
    } else if (deadline.dueAt <= now) {
      deadline.dueAt = Infinity;
      judge(deadline);
    }
    next = Math.min(next, deadline.dueAt);
  }
  alarm = undefined;
  if (next < Infinity) setAlarm(next);
}

function judge(deadline: Deadline): void {
  const before = deadline.progress();
  setImmediate(() => {
    if (!pending.has(deadline)) return;
    if (deadline.progress() !== before) judge(deadline);
    else if (pending.delete(deadline)) deadline.expire();
  });
}
