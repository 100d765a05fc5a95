import type { Clock, Timer } from '../../../lib/clock.js';

interface Alarm {
  dueAt: number;
  callback: (() => void) | undefined;
}

/** Resolves once every promise chain that needs no timer has run to its end. */
export async function settled(): Promise<void> {
  // A tick that is queued from a microtask runs when there are no microtasks left.
  await Promise.resolve();
  await new Promise((resolve) => process.nextTick(resolve));
}

/** Time that moves only when a test says so. Timers that are due together fire in order. */
export class ManualClock implements Clock {
  private time = 0;
  /** The next one last. */
  private readonly alarms: Alarm[] = [];

  /** How many timers are set. */
  get pending(): number {
    return this.alarms.filter(({ callback }) => callback).length;
  }

  now(): number {
    return this.time;
  }

  after(ms: number, callback: () => void): Timer {
    const alarm: Alarm = { dueAt: this.time + Math.max(ms, 0), callback };
    const at = this.alarms.findLastIndex(({ dueAt }) => dueAt > alarm.dueAt) + 1;
    this.alarms.splice(at, 0, alarm);
    return { cancel: () => (alarm.callback = undefined) };
  }

  background(ms: number, callback: () => void): Timer {
    return this.after(ms, callback);
  }

  /** Moves on by `ms`. What each timer starts has settled before the next fires. */
  async advance(ms: number): Promise<void> {
    const end = this.time + ms;
    await settled();
    while (this.fireNext(end)) await settled();
    this.time = end;
  }

  /** Moves on just until `work` has settled, and gives its outcome. A hang is an error. */
  async run<T>(work: Promise<T>, patienceMs = 120_000): Promise<T> {
    const end = this.time + patienceMs;
    let done = false;
    void Promise.allSettled([work]).then(() => (done = true));
    for (await settled(); !done; await settled()) {
      if (!this.fireNext(end)) throw new Error(`Still waiting after ${patienceMs} ms`);
    }
    return work;
  }

  private fireNext(limit: number): boolean {
    for (let alarm; (alarm = this.alarms.at(-1)) && alarm.dueAt <= limit;) {
      this.alarms.pop();
      if (!alarm.callback) continue;
      this.time = alarm.dueAt;
      alarm.callback();
      return true;
    }
    return false;
  }
}
