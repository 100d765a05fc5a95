import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { bestEffort } from './best-effort.js';

/** Runs work in some async context. */
export type Context = <T>(work: () => Promise<T>) => Promise<T>;

/** Runs `work` with the ambient tenant or user set to `scope`. */
export type ScopeEntry = (scope: string, work: () => Promise<unknown>) => Promise<unknown>;

/** Work that no caller waits for. It must not inherit a caller's request or transaction. */
export class Background {
  private readonly startUp = new AsyncResource('BreakwaterStartUp');
  /** Each use gets a resource of its own, or one `enterWith` would reach all later work. */
  private readonly root: Context = (work) =>
    this.startUp.runInAsyncScope(() => new AsyncResource('BreakwaterTask').runInAsyncScope(work));
  private readonly tasks = new Set<Promise<void>>();

  /** Starts a task that reports its own failures. The promise never rejects. */
  start(task: () => Promise<unknown>, context: Context = this.root): Promise<void> {
    const running = bestEffort(context(task)).then(() => void this.tasks.delete(running));
    this.tasks.add(running);
    return running;
  }

  /** Resolves when the tasks that are running now have ended. */
  async idle(): Promise<void> {
    await Promise.all(this.tasks);
  }

  /** An empty context but for `scope`; `undefined` if the app has not said how to enter one. */
  contextOf(scope: string | undefined, enterScope: ScopeEntry | undefined): Context | undefined {
    const { root } = this;
    if (scope === undefined) return root;
    if (!enterScope) return undefined;
    return async <T>(work: () => Promise<T>): Promise<T> => {
      let working = undefined as Promise<T> | undefined;
      await root(async () => enterScope(scope, () => (working = work())));
      if (!working) throw new TypeError('`enterScope` must call the work that it is given');
      return working;
    };
  }

  /** An empty context but for those storages of the present one that `readScope` looks at. */
  contextReadBy(readScope: () => unknown): Context {
    let context = this.root;
    for (const [storage, store] of storagesReadBy(readScope)) {
      const outer = context;
      context = (work) => outer(() => storage.run(store, work));
    }
    return context;
  }
}

/**
 * Node can capture a whole context but not a part of one, and the whole would keep the caller's
 * transaction alive. So `getStore` is observed for the length of one synchronous call.
 */
function storagesReadBy(read: () => unknown): Map<AsyncLocalStorage<unknown>, unknown> {
  const stores = new Map<AsyncLocalStorage<unknown>, unknown>();
  const prototype: { getStore: (this: AsyncLocalStorage<unknown>) => unknown } =
    AsyncLocalStorage.prototype;
  const { getStore } = prototype;
  prototype.getStore = function (): unknown {
    const store = getStore.call(this);
    stores.set(this, store);
    return store;
  };
  try {
    read();
  } finally {
    prototype.getStore = getStore;
  }
  return stores;
}
