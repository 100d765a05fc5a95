import type { Bus } from './bus.js';
import type { Entries } from './entries.js';
import type { Checkpoints, Counters, Filters, Jobs, Locks, Rates } from './features.js';
import type { Guards } from './guards.js';
import type { Telemetry } from './telemetry.js';

/**
 * What the instances of an app share: Redis, or the embedded store.
 *
 * Each operation is atomic and touches one slot. One that fails rejects with
 * `CacheUnavailableError`, and may still take effect later, or twice.
 */
export interface Store {
  readonly entries: Entries;
  readonly guards: Guards;
  readonly bus: Bus;
  readonly filters: Filters;
  readonly jobs: Jobs;
  readonly locks: Locks;
  readonly counters: Counters;
  readonly rates: Rates;
  readonly checkpoints: Checkpoints;
  readonly telemetry: Telemetry;
  /** False while the circuit breaker is open for the store, or for a shard of it. */
  readonly available: boolean;
  /** The store's own time in milliseconds, which all instances agree on. */
  now(): number;
  /** Connects. It rejects for a wrong configuration, but not for an outage. */
  open(): Promise<void>;
  close(): Promise<void>;
}
