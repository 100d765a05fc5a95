import { performance } from 'node:perf_hooks';
import type { Redis } from 'ioredis';
import { digest } from '../../codec/key.js';
import { withoutCommand } from './connect.js';
import { DeadlineError, within } from './deadline.js';

/** The length of a lineage, which starts every stored record. */
export const LINEAGE_LENGTH = 8;

const PROBE_MS = { healthy: 1000, firstRetry: 5, longestRetry: 100 };
/** A node that was last checked longer ago than this may have changed roles twice since. */
const VERIFIED_FOR_MS = 5000;

/** One socket to a primary, and the history that this primary's data belongs to. */
export interface Session {
  readonly connection: Redis;
  readonly socket: unknown;
  /**
   * Derived from the replication id, which changes with a failover or a restart. Either can lose
   * invalidations, so records of another lineage count as missing.
   */
  readonly lineage: string;
}

/** The primary that a link watches. */
export interface Primary {
  connection(): Redis | undefined;
  /** Rejects if the node answers, yet will serve no keys. */
  check?(connection: Redis): Promise<void>;
  /** Is called for each probe that fails. */
  missed?(): void;
}

/** What a link reports to. */
export interface LinkObserver {
  /** Redis's time, read between two moments of the monotonic clock. */
  timeRead(redisTime: number, sentAt: number, receivedAt: number): void;
  recovered(): void;
}

/**
 * The health of one primary, and its circuit breaker. A failure opens the circuit, and the check
 * that every connection needs before it is used closes it again.
 */
export class Link {
  /** When the present trouble began; `undefined` while the node is known to answer. */
  failingSince: number | undefined = performance.now();
  lastError: Error | undefined;
  /** Counts replies, so that a deadline can tell a backlog from silence. */
  replies = 0;
  /** Whether the present trouble has failed a command, and so was reported. */
  reported = false;

  private session: Session | undefined;
  private verifiedAt = -Infinity;
  private resetAt = performance.now();
  private retryMs = PROBE_MS.firstRetry;
  private timer: NodeJS.Timeout | undefined;
  private probing = false;
  private closed = false;
  private readonly waiters = new Set<() => void>();

  /** `patienceMs` is how long a silent socket is kept before a new one is tried. */
  constructor(
    private readonly primary: Primary,
    private readonly patienceMs: number,
    private readonly observer: LinkObserver,
  ) {
    void this.probe();
  }

  /** The verified session, while its socket is still the one in use. */
  get current(): Session | undefined {
    const { session } = this;
    if (session?.connection.status !== 'ready') return undefined;
    // Told of a failover, ioredis ends the socket, and stays 'ready' until that has closed.
    const { stream } = session.connection;
    return stream === session.socket && stream.writable ? session : undefined;
  }

  /** The session to send a command on, unless the circuit is open. */
  usable(now: number): Session | undefined {
    if (this.failingSince !== undefined) return undefined;
    const session = now - this.verifiedAt < VERIFIED_FOR_MS ? this.current : undefined;
    if (!session) this.fail(now);
    return session;
  }

  /** Opens the circuit, and checks at once whether it can close. */
  fail(since: number, error?: unknown): void {
    if (error) this.lastError = withoutCommand(error);
    if (this.failingSince !== undefined) return;
    this.failingSince = since;
    this.resetAt = performance.now();
    void this.probe();
  }

  /** Resolves when the circuit or the link closes, or after `ms`. */
  recovery(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        this.waiters.delete(end);
        resolve();
      };
      const timer = setTimeout(end, ms);
      this.waiters.add(end);
    });
  }

  close(): void {
    this.closed = true;
    this.session = undefined;
    this.failingSince = -Infinity;
    clearTimeout(this.timer);
    for (const waiter of this.waiters) waiter();
  }

  private async probe(): Promise<void> {
    if (this.probing) return;
    this.probing = true;
    clearTimeout(this.timer);
    const sentAt = performance.now();
    const connection = this.primary.connection();
    let delayMs = PROBE_MS.healthy;
    try {
      if (connection?.status !== 'ready') throw new NotConnected();
      this.recover(await this.verify(connection), sentAt);
    } catch (error) {
      this.fail(sentAt, error instanceof NotConnected ? undefined : error);
      if (connection) this.revive(connection, error);
      if (!this.closed) this.primary.missed?.();
      delayMs = this.retryMs = Math.min(this.retryMs * 1.5, PROBE_MS.longestRetry);
    }
    this.probing = false;
    if (!this.closed) this.timer = setTimeout(() => void this.probe(), delayMs).unref();
  }

  private async verify(connection: Redis): Promise<Session> {
    const socket = connection.stream;
    const sentAt = performance.now();
    const [info, [seconds, microseconds]] = await within(
      this.patienceMs,
      Promise.all([
        connection.info('replication'),
        connection.time(),
        this.primary.check?.(connection),
      ]),
      () => this.replies,
    );
    const replicationId = /^master_replid:(\w+)/m.exec(info)?.[1];
    if (!/^role:master/m.test(info)) throw new NotPrimary();
    if (!replicationId) throw new Error('INFO replication does not report master_replid');
    const time = Number(seconds) * 1000 + Number(microseconds) / 1000;
    this.observer.timeRead(time, sentAt, performance.now());
    return { connection, socket, lineage: digest(replicationId).slice(0, LINEAGE_LENGTH) };
  }

  private recover(session: Session, verifiedAt: number): void {
    if (this.closed) return;
    if (this.current?.lineage !== session.lineage) this.session = session;
    this.verifiedAt = verifiedAt;
    this.failingSince = this.lastError = undefined;
    this.retryMs = PROBE_MS.firstRetry;
    if (this.reported) this.observer.recovered();
    this.reported = false;
    for (const waiter of this.waiters) waiter();
  }

  /** ioredis reconnects when a socket closes, but not when it is silent or leads to a replica. */
  private revive(connection: Redis, error: unknown): void {
    // A cluster forgets a connection that has ended, and would never close it again.
    if (this.closed || connection !== this.primary.connection()) return;
    if (connection.status === 'wait' || connection.status === 'end') {
      connection.connect().catch((cause: unknown) => this.fail(performance.now(), cause));
    }
    const now = performance.now();
    const overdue = now - this.resetAt > this.patienceMs;
    const misled =
      error instanceof NotPrimary && (overdue || this.session?.socket === connection.stream);
    if (error instanceof DeadlineError || misled || (overdue && connection.status === 'connect')) {
      this.resetAt = now;
      connection.stream.destroy();
    }
  }
}

class NotConnected extends Error {}

class NotPrimary extends Error {
  constructor() {
    super('The Redis server is a replica, and the cache needs the primary');
  }
}
