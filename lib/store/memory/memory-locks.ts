import { type HeldLock, type Locks, lockTopic } from '../features.js';
import type { Keyspace, Table } from './keyspace.js';
import type { MemoryBus } from './memory-bus.js';

/** The locks of the embedded store. */
export class MemoryLocks implements Locks {
  private readonly holders: Table<number>;
  /** Starting from the time in microseconds, tokens keep growing across restarts. */
  private lastToken = Date.now() * 1000;

  constructor(
    keyspace: Keyspace,
    private readonly bus: MemoryBus,
  ) {
    this.holders = keyspace.table('lock');
  }

  acquire(resource: string, leaseMs: number): Promise<HeldLock | undefined> {
    if (this.holders.get(resource) !== undefined) return Promise.resolve(undefined);
    const token = ++this.lastToken;
    const isOurs = (): boolean => this.holders.get(resource) === token;
    this.holders.set(resource, token, leaseMs);
    return Promise.resolve({
      token,
      extend: (ms: number): Promise<boolean> => {
        if (isOurs()) this.holders.expire(resource, ms);
        return Promise.resolve(isOurs());
      },
      release: (): Promise<void> => {
        if (isOurs()) this.holders.delete(resource);
        this.bus.wake(lockTopic(resource));
        return Promise.resolve();
      },
    });
  }
}
