import type { Clock, Timer } from '../clock.js';

/** Lets this instance wait for something that another will announce. Messages can be lost. */
export class Wakeups {
  private readonly listeners = new Map<string, Set<() => void>>();

  constructor(private readonly clock: Clock) {}

  on(topic: string, listener: () => void): Timer {
    const listeners = this.listeners.get(topic) ?? new Set();
    this.listeners.set(topic, listeners.add(listener));
    return {
      cancel: (): void => {
        if (listeners.delete(listener) && listeners.size === 0) this.listeners.delete(topic);
      },
    };
  }

  /** Resolves at the next message on `topic`, or after `ms`. */
  wait(topic: string, ms: number): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        subscription.cancel();
        timer.cancel();
        resolve();
      };
      const subscription = this.on(topic, end);
      const timer = this.clock.after(ms, end);
    });
  }

  wake(topic: string): void {
    for (const listener of this.listeners.get(topic) ?? []) listener();
  }
}
