import { AsyncLocalStorage } from 'node:async_hooks';

/**
 * An `AsyncLocalStorage` that is switched on only while it is in use. On Node 20 an enabled one
 * slows every promise in the process.
 */
export class Ambient<T> {
  /** How many calls of `run` are under way. */
  active = 0;
  private readonly storage = new AsyncLocalStorage<T>();

  /** Can be the value of a `run` that has ended, in work which that run left behind. */
  get current(): T | undefined {
    return this.active === 0 ? undefined : this.storage.getStore();
  }

  /** Runs `work` with `value` current, until the promise that it gives has settled. */
  async run<R>(value: T, work: () => R): Promise<Awaited<R>> {
    try {
      return await this.enter(value, work);
    } finally {
      this.exit();
    }
  }

  /** The first half of `run`, for a caller that waits anyway. It needs its `exit`, also if it throws. */
  enter<R>(value: T, work: () => R): R {
    this.active++;
    return this.storage.run(value, work);
  }

  exit(): void {
    if (--this.active === 0) this.storage.disable();
  }
}
