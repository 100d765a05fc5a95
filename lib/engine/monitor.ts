import { type Observable, Subject } from 'rxjs';
import { FillLog } from './fill-log.js';

/** The part of the cache that a problem comes from. */
export type ProblemSource =
  | 'bloom'
  | 'callback'
  | 'cdc'
  | 'compensation'
  | 'counter'
  | 'lock'
  | 'queue'
  | 'refresh'
  | 'scope';

/** Something that the cache did, or that went wrong without failing a caller. */
export type CacheEvent =
  | { type: 'load'; cache: string; durationMs: number; failed: boolean }
  | { type: 'write'; targets: number; fenceLost: boolean }
  | { type: 'lock'; resource: string; waitedMs: number; acquired: boolean }
  | { type: 'unavailable'; error: unknown }
  | { type: 'available' }
  | { type: 'uncacheable'; cache: string; message: string }
  | { type: 'audit'; cache: string; key: string; stale: boolean }
  | { type: 'problem'; source: ProblemSource; message: string; cache?: string; error?: unknown };

/** What happened to the reads of one cache on this instance. */
export class CacheCounters {
  memoryHits = 0;
  storeHits = 0;
  /** Expired values served under `staleWhileRevalidate` or `staleIfError`. */
  staleHits = 0;
  /** Reads that took a lease and loaded. */
  misses = 0;
  /** Reads that shared another caller's load. */
  merged = 0;
  /** Keys turned away by `acceptKey` or the Bloom filter. */
  rejected = 0;
  /** Reads that went to the origin because a write was under way. */
  fenced = 0;
  /** Reads that went to the origin because the store was unavailable. */
  unavailable = 0;
  /** Reads that skipped the cache: in a write scope, with no scope, or by `mode`. */
  bypassed = 0;
  /** Calls of the method, whatever caused them. */
  loads = 0;
  failedLoads = 0;
  /** Loads that the `origin` limits refused. */
  overloaded = 0;
  /** Loaded values that a write, or a newer version, kept out. */
  refusedFills = 0;
  /** Results that could not be stored faithfully. */
  uncacheable = 0;
  /** Records that were truncated, foreign, or of a class that this process has not met. */
  unreadable = 0;
  /** Hits that were compared with the origin. */
  audits = 0;
  /** Those among them that differed from it, with no write to account for that. */
  failedAudits = 0;
}

/** Wraps work that is worth a span. */
export type Tracer = <T>(
  operation: 'load' | 'write',
  cache: string | undefined,
  work: () => Promise<T>,
) => Promise<T>;

/** Where the engine and its features report to. */
export class Monitor {
  tracer: Tracer | undefined;
  readonly fills = new FillLog();
  private readonly subject = new Subject<CacheEvent>();
  private readonly gauges = new Map<string, () => number | undefined>();

  get events(): Observable<CacheEvent> {
    return this.subject.asObservable();
  }

  emit(event: CacheEvent): void {
    this.subject.next(event);
  }

  /** Registers a figure that is read whenever statistics are asked for. */
  gauge(name: string, read: () => number | undefined): void {
    this.gauges.set(name, read);
  }

  readGauge(name: string): number | undefined {
    return this.gauges.get(name)?.();
  }

  trace<T>(
    operation: 'load' | 'write',
    cache: string | undefined,
    work: () => Promise<T>,
  ): Promise<T> {
    return this.tracer ? this.tracer(operation, cache, work) : work();
  }

  close(): void {
    this.subject.complete();
  }
}
