import type { Clock, Timer } from '../../../lib/clock.js';

/** The clock of one instance. Whatever happens in the instance is started by one of its timers. */
export class Process implements Clock {
  private backlog: (() => void)[] | undefined;

  constructor(private readonly world: Clock) {}

  get paused(): boolean {
    return this.backlog !== undefined;
  }

  now(): number {
    return this.world.now();
  }

  after(ms: number, callback: () => void): Timer {
    let cancelled = false;
    const fire = () => {
      if (this.backlog) this.backlog.push(fire);
      else if (!cancelled) callback();
    };
    const timer = this.world.after(ms, fire);
    return {
      cancel: () => {
        cancelled = true;
        timer.cancel();
      },
    };
  }

  background(ms: number, callback: () => void): Timer {
    return this.after(ms, callback);
  }

  pause(): void {
    this.backlog ??= [];
  }

  resume(): void {
    for (const fire of this.backlog ?? []) this.world.after(0, fire);
    this.backlog = undefined;
  }
}
