/** The bounds of the in-process tier. */
export interface LocalSettings {
  maxEntries: number;
  maxBytes: number;
  admission: 'frequency' | 'lru';
}

/** The limits on the loads of one cache. */
export interface OriginSettings {
  concurrency: number;
  queue: number;
  waitMs: number;
  timeoutMs: number;
  /** Loads a second, for the whole fleet. */
  rate: number | undefined;
}

/** How results are stored and served. */
export interface Policy {
  ttlMs: number;
  absentTtlMs: number;
  jitter: number;
  staleWhileRevalidateMs: number;
  staleIfErrorMs: number;
  /** The least time for which the store keeps a record, fresh or not. */
  keepMs: number;
  frozen: boolean;
  local: boolean;
  /** False if reads are to run their method. */
  reads: boolean;
}

/** How a write is carried out. */
export interface WritePolicy {
  whenUnavailable: 'reject' | 'proceed';
  consistency: 'strong' | 'eventual';
  settleMs: number;
}

/** What is the same for all the caches of an instance. */
export interface EngineSettings {
  /** False if this instance only writes. Writers elsewhere then never wait for it. */
  reads: boolean;
  local: LocalSettings | undefined;
  origin: OriginSettings;
  membershipMs: number;
  fenceMs: number;
  fillLeaseMs: number;
  /** The share of hits that are handed to `Engine.onSample`. */
  sampleRate: number;
  /** Whether an error from a load means that the thing does not exist. */
  meansAbsent(error: unknown): boolean;
  /** Whether an error from a write means that nothing was written. */
  meansRefused(error: unknown): boolean;
}
