import type { Clock } from '../clock.js';

/** The callers in this process that want one thing. They take turns, in order of arrival. */
export class Line {
  private taken = false;
  private readonly waiting = new Set<() => void>();
  /** A new iterator would step over everyone who has left, at each turn. */
  private readonly turns = this.waiting.values();

  constructor(private readonly clock: Clock) {}

  get empty(): boolean {
    return !this.taken;
  }

  /** Resolves to true at the caller's turn, or to false once the wait is over or is aborted. */
  enter(waitMs: number, signal?: AbortSignal): Promise<boolean> {
    if (signal?.aborted) return Promise.resolve(false);
    if (!this.taken) return Promise.resolve((this.taken = true));
    return new Promise((resolve) => {
      const end = (turn: boolean): void => {
        this.waiting.delete(admit);
        timer.cancel();
        signal?.removeEventListener('abort', giveUp);
        resolve(turn);
      };
      const admit = (): void => end(true);
      const giveUp = (): void => end(false);
      const timer = this.clock.after(waitMs, giveUp);
      signal?.addEventListener('abort', giveUp);
      this.waiting.add(admit);
    });
  }

  /** Ends the present turn. */
  leave(): void {
    if (this.waiting.size > 0) this.turns.next().value?.();
    else this.taken = false;
  }
}
