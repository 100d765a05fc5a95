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

  async run<R>(value: T, work: () => R): Promise<Awaited<R>> {
    this.active++;
    try {
      return await this.storage.run(value, work);
    } finally {
      if (--this.active === 0) this.storage.disable();
    }
  }
}
