import { systemClock, type Clock, type Timer } from '../clock.js';

/** Bounds the work of one `advance`, however far it goes. */
const MAX_STEPS = 1000;

type Schedule = (ms: number, callback: () => void) => Timer;

interface Alarm {
  readonly dueAt: number;
  readonly schedule: Schedule;
  readonly ring: () => void;
  timer: Timer;
}

/** Real time, plus what a test has skipped. Timers that nobody advances past still fire. */
export class TestClock implements Clock {
  private skipped = 0;
  private readonly alarms = new Set<Alarm>();

  now(): number {
    return systemClock.now() + this.skipped;
  }

  after(ms: number, callback: () => void): Timer {
    return this.set(ms, callback, (...args) => systemClock.after(...args));
  }

  background(ms: number, callback: () => void): Timer {
    return this.set(ms, callback, (...args) => systemClock.background(...args));
  }

  /** Skips `ms`, stopping at the timers on the way to let `settle` finish what they start. */
  async advance(ms: number, settle: () => Promise<void>): Promise<void> {
    for (let left = ms; left > 0;) {
      const untilNext = (this.byDueTime()[0]?.dueAt ?? Infinity) - this.now();
      const step = Math.min(Math.max(untilNext, ms / MAX_STEPS), left);
      left -= step;
      this.skip(step);
      await settle();
    }
  }

  private skip(ms: number): void {
    this.skipped += ms;
    for (const alarm of this.byDueTime()) {
      // An earlier alarm of this step may have cancelled it.
      if (!this.alarms.has(alarm)) continue;
      alarm.timer.cancel();
      const left = alarm.dueAt - this.now();
      if (left > 0) alarm.timer = alarm.schedule(left, alarm.ring);
      else alarm.ring();
    }
  }

  private byDueTime(): Alarm[] {
    return [...this.alarms].sort((a, b) => a.dueAt - b.dueAt);
  }

  private set(ms: number, callback: () => void, schedule: Schedule): Timer {
    const ring = (): void => {
      this.alarms.delete(alarm);
      callback();
    };
    const alarm: Alarm = { dueAt: this.now() + ms, schedule, ring, timer: schedule(ms, ring) };
    this.alarms.add(alarm);
    return {
      cancel: (): void => {
        this.alarms.delete(alarm);
        alarm.timer.cancel();
      },
    };
  }
}
