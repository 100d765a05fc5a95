import { lastingBytes } from '../../bytes.js';
import type { Claim, ClaimRequest, Entries } from '../entries.js';
import type { Keyspace, Table } from './keyspace.js';
import type { MemoryBus } from './memory-bus.js';

interface Lease {
  id: string;
  stamp: string;
  awaited: boolean;
}

/** The entries of the embedded store. */
export class MemoryEntries implements Entries {
  private readonly values: Table<Buffer>;
  private readonly leases: Table<Lease>;

  constructor(
    private readonly keyspace: Keyspace,
    private readonly bus: MemoryBus,
    private readonly isFenced: (guard: string) => boolean,
  ) {
    this.values = keyspace.table('value');
    this.leases = keyspace.table('lease');
  }

  read(entry: string): Promise<Buffer | undefined> {
    return Promise.resolve(this.values.get(entry));
  }

  claim({ entry, guard, stamp, seen, leaseMs }: ClaimRequest): Promise<Claim> {
    const record = this.values.get(entry);
    if (record?.length && (seen.length === 0 || !record.subarray(0, seen.length).equals(seen))) {
      return Promise.resolve({ status: 'filled', record });
    }
    if (guard !== undefined && this.isFenced(guard)) return Promise.resolve({ status: 'fenced' });
    const held = this.leases.get(entry);
    if (held?.stamp === stamp) {
      held.awaited = true;
      return Promise.resolve({ status: 'leased' });
    }
    const id = this.keyspace.mint();
    this.leases.set(entry, { id, stamp, awaited: false }, leaseMs);
    return Promise.resolve({ status: 'granted', lease: id });
  }

  renew(entry: string, lease: string, leaseMs: number): Promise<void> {
    if (this.leases.get(entry)?.id === lease) this.leases.expire(entry, leaseMs);
    return Promise.resolve();
  }

  fill(entry: string, lease: string, record: Buffer, lifeMs: number): Promise<boolean> {
    const held = this.leases.get(entry)?.id === lease;
    if (held) {
      this.put(entry, record, lifeMs);
      this.endLease(entry);
    }
    return Promise.resolve(held);
  }

  release(entry: string, lease: string): Promise<void> {
    if (this.leases.get(entry)?.id === lease) this.endLease(entry);
    return Promise.resolve();
  }

  prolong(entry: string, lifeMs: number): Promise<void> {
    this.values.expire(entry, lifeMs);
    return Promise.resolve();
  }

  isLeased(entry: string): Promise<boolean> {
    return Promise.resolve(this.leases.get(entry) !== undefined);
  }

  /** Stores a record whoever holds the lease. */
  put(entry: string, record: Buffer, lifeMs: number): void {
    this.values.set(entry, lastingBytes(record), lifeMs, record.length);
  }

  /** Deletes a record and voids its lease. */
  drop(entry: string): void {
    this.values.delete(entry);
    this.leases.delete(entry);
  }

  private endLease(entry: string): void {
    const awaited = this.leases.get(entry)?.awaited;
    this.leases.delete(entry);
    if (awaited) this.bus.wake(entry);
  }
}
