import type { Clock } from '../../clock.js';
import type { Store } from '../store.js';
import { Keyspace } from './keyspace.js';
import { MemoryBus } from './memory-bus.js';
import { MemoryCheckpoints } from './memory-checkpoints.js';
import { MemoryCounters } from './memory-counters.js';
import { MemoryEntries } from './memory-entries.js';
import { MemoryFilters } from './memory-filters.js';
import { MemoryGuards } from './memory-guards.js';
import { MemoryJobs } from './memory-jobs.js';
import { MemoryLocks } from './memory-locks.js';
import { MemoryRates } from './memory-rates.js';
import { MemoryTelemetry } from './memory-telemetry.js';

const DEFAULT_MAX_BYTES = 256 * 1024 * 1024;

/** The embedded store: what Redis does for the engine, inside one process. */
export class MemoryStore implements Store {
  readonly available = true;
  readonly keyspace: Keyspace;
  readonly bus: MemoryBus;
  readonly entries: MemoryEntries;
  readonly guards: MemoryGuards;
  readonly filters: MemoryFilters;
  readonly jobs: MemoryJobs;
  readonly locks: MemoryLocks;
  readonly counters = new MemoryCounters();
  readonly rates: MemoryRates;
  readonly checkpoints: MemoryCheckpoints;
  readonly telemetry: MemoryTelemetry;

  constructor(clock: Clock, maxBytes: number = DEFAULT_MAX_BYTES) {
    this.keyspace = new Keyspace(clock, maxBytes);
    this.bus = new MemoryBus(this.keyspace);
    this.entries = new MemoryEntries(this.keyspace, this.bus, (guard) =>
      this.guards.isFenced(guard),
    );
    this.guards = new MemoryGuards(this.keyspace, this.entries);
    this.filters = new MemoryFilters(this.keyspace);
    this.jobs = new MemoryJobs(this.keyspace, this.bus);
    this.locks = new MemoryLocks(this.keyspace, this.bus);
    this.rates = new MemoryRates(this.keyspace);
    this.checkpoints = new MemoryCheckpoints(this.keyspace);
    this.telemetry = new MemoryTelemetry(this.keyspace, this.bus);
  }

  now(): number {
    return this.keyspace.now();
  }

  /** Forgets what outlives an invalidation of everything: counts and version marks. */
  forgetHistory(): void {
    this.counters.clear();
    for (const key of this.keyspace.keys())
      if (key.startsWith('version:')) this.keyspace.evict(key);
  }

  open(): Promise<void> {
    return Promise.resolve();
  }

  close(): Promise<void> {
    return Promise.resolve();
  }
}
