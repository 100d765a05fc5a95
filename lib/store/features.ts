import type { FilterShape } from './filter-bits.js';

/** `unknown`: the filter is missing, or was built under other tokens, and proves nothing. */
export type FilterAnswer = 'maybe' | 'no' | 'unknown';

/** One shard of a Bloom filter, ready to be installed. */
export interface BuiltShard {
  build: string;
  stamp: string;
  shape: FilterShape;
  bitmap: Buffer;
  lifeMs: number;
}

/** One shard of a Bloom filter, as it stands. */
export interface ShardState {
  builtAt: number;
  stamp: string;
  shape: FilterShape;
  bitsSet: number;
}

/**
 * Bloom filters. Each shard has a journal of the keys that are being written, and during a build
 * of all that were, since the build's scan can miss them.
 */
export interface Filters {
  test(cache: string, id: string, stamp: string): Promise<FilterAnswer>;
  /**
   * Adds a key if the cache has a filter, and keeps it in the journal for `holdMs`. True if the
   * journal still had it from this writer.
   */
  add(cache: string, id: string, writer: string, holdMs: number): Promise<boolean>;
  /** The fingerprints' hashes of the keys whose writes are under way, with or without a filter. */
  writing(cache: string, shard: number): Promise<string[]>;
  /** Starts a build, in place of any other. */
  openBuild(cache: string, shard: number, build: string, holdMs: number): Promise<void>;
  /** Extends a build that is still open. */
  renewBuild(cache: string, shard: number, build: string, holdMs: number): Promise<void>;
  /** Replaces the shard and adds the journal to it. False if the build is no longer open. */
  install(cache: string, shard: number, built: BuiltShard): Promise<boolean>;
  inspect(cache: string, shard: number): Promise<ShardState | undefined>;
}

/** A job that a worker has taken. */
export interface Job {
  id: string;
  payload: Buffer;
  /** How often it has failed, or lost its worker. */
  failures: number;
  claim: string;
}

/** What became of a job. A `postponed` one has not failed. */
export type JobOutcome =
  | { status: 'done' }
  | { status: 'postponed' | 'failed'; retryInMs: number }
  | { status: 'dead'; reason: string };

/** The topic on which workers hear of new jobs. */
export function jobsTopic(cache: string): string {
  return `jobs:${cache}`;
}

/** How many dead letters each queue keeps. */
export const MAX_DEAD_LETTERS = 1000;

/** How long a queue's dead letters outlive the last of them. */
export const DEAD_LETTER_MS = 7 * 24 * 60 * 60 * 1000;

/** A queue that no instance works on goes away: its jobs only reload what a reader can load. */
export const UNSERVED_QUEUE_MS = 60 * 60 * 1000;

/** One queue of reload jobs for each cache. */
export interface Jobs {
  /** Merges into a job of that id that waits, and follows one that runs. False if full. */
  push(cache: string, id: string, payload: Buffer, maxJobs: number): Promise<boolean>;
  /** Takes the oldest job. If there is none, says how soon one may fall due. */
  take(cache: string, holdMs: number): Promise<Job | { dueInMs: number | undefined }>;
  renew(cache: string, job: Job, holdMs: number): Promise<void>;
  finish(cache: string, job: Job, outcome: JobOutcome): Promise<void>;
  inspect(cache: string): Promise<{ depth: number; deadLetters: number }>;
}

/** A lock that this instance holds. */
export interface HeldLock {
  /** Higher than that of every earlier holder. */
  token: number;
  /** False if the lock is no longer ours. */
  extend(leaseMs: number): Promise<boolean>;
  release(): Promise<void>;
}

/** The topic on which waiters hear that a lock is free. */
export function lockTopic(resource: string): string {
  return `lock:${resource}`;
}

/** Locks with a lease. */
export interface Locks {
  /** Tries once. Gives `undefined` if someone else holds the lock. */
  acquire(resource: string, leaseMs: number): Promise<HeldLock | undefined>;
}

/** The increments that one instance sends to one shard of a counter. */
export interface CounterBatch {
  writer: string;
  /** Grows with each batch of that writer. A batch that is not the newest is ignored. */
  sequence: number;
  increments: ReadonlyMap<string, number>;
}

/** How long a store remembers a writer's last batch, and so how late a retry may come. */
export const BATCH_MEMORY_MS = 7 * 24 * 60 * 60 * 1000;

/** Counters, which no invalidation touches. */
export interface Counters {
  add(counter: string, shard: number, batch: CounterBatch): Promise<void>;
  read(counter: string, shard: number, id: string): Promise<number>;
}

/** Rate limits for the whole fleet. */
export interface Rates {
  /** Books the next turn and says how long to wait for it; `undefined` if that is too long. */
  reserve(cache: string, perSecond: number, maxWaitMs: number): Promise<number | undefined>;
}

/** Small named texts that outlive an instance, such as a position in a database's log. */
export interface Checkpoints {
  load(name: string): Promise<string | undefined>;
  /** False if the holder of a higher fencing token has saved. */
  save(name: string, text: string, fencingToken: number): Promise<boolean>;
}
