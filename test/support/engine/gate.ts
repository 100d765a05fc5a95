import { settled } from './manual-clock.js';

/** Holds up whoever passes it until the test opens it. */
export class Gate {
  /** How many have come to it. */
  arrivals = 0;
  /** Resolves when the first has. */
  readonly reached: Promise<void>;
  private readonly opened: Promise<void>;
  private reach!: () => void;
  private release!: () => void;

  constructor() {
    this.reached = new Promise((resolve) => (this.reach = resolve));
    this.opened = new Promise((resolve) => (this.release = resolve));
  }

  pass(): Promise<void> {
    this.arrivals++;
    this.reach();
    return this.opened;
  }

  /** Resolves when those who waited have gone as far as they can without the clock. */
  open(): Promise<void> {
    this.release();
    return settled();
  }
}

/** Whether a promise is still unsettled when nothing more can happen without the clock. */
export async function isPending(promise: Promise<unknown>): Promise<boolean> {
  let pending = true;
  void Promise.allSettled([promise]).then(() => (pending = false));
  await settled();
  return pending;
}
