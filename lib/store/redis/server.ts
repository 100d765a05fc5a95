import { performance } from 'node:perf_hooks';
import { setTimeout as delay } from 'node:timers/promises';
import { CacheUnavailableError } from '../../errors.js';
import { type Client, strictClient, withoutCommand } from './connect.js';
import { within } from './deadline.js';
import { Link, type Session } from './link.js';
import { type Topology, topologyOf } from './topology.js';

/** The longest waits for Redis. */
export interface Timeouts {
  readMs: number;
  writeMs: number;
}

/** What the Redis store reports to. */
export interface ServerObserver {
  failed(error: Error): void;
  recovered(): void;
}

/** Errors that no amount of waiting cures. */
const MISCONFIGURED =
  /(^|Last error: )(WRONGPASS|NOAUTH|NOPERM|ERR (DB index|SELECT|invalid password|ACL failure|The user executing the script|This instance has cluster support disabled))/;
/** Replies that are about the node, not about the command. */
const NODE_TROUBLE = /^(READONLY|LOADING|MASTERDOWN|CLUSTERDOWN|BUSY )/;

const LEAST_PATIENCE_MS = 2000;
/** How often a waiting command looks whether its slot has moved to another node. */
const REROUTE_MS = 25;

/** One Redis deployment: a server, a Sentinel group or a cluster. No command waits for it long. */
export class Server {
  readonly client: Client;
  readonly keyPrefix: string;
  readonly topology: Topology;
  /** Redis's clock less the monotonic one. */
  private offset = Date.now() - performance.now();
  private connectionError: Error | undefined;
  private closed = false;

  constructor(
    template: Client,
    readonly timeouts: Timeouts,
    private readonly observer: ServerObserver,
  ) {
    ({ client: this.client, keyPrefix: this.keyPrefix } = strictClient(template));
    const remember = (error: unknown): void => {
      if (!MISCONFIGURED.test(this.connectionError?.message ?? '')) {
        this.connectionError = withoutCommand(error);
      }
    };
    this.client.on('error', remember);
    this.client.on('node error', remember);
    this.topology = topologyOf(
      this.client,
      (primary) =>
        new Link(primary, Math.max(timeouts.writeMs, LEAST_PATIENCE_MS), {
          // The offset lies within these bounds, so a slow reply cannot spoil a good estimate.
          timeRead: (time, sentAt, receivedAt): void => {
            this.offset = Math.min(Math.max(this.offset, time - receivedAt), time - sentAt);
          },
          recovered: (): void => {
            this.connectionError = undefined;
            observer.recovered();
          },
        }),
    );
  }

  get available(): boolean {
    return this.topology.links().every((link) => link.current && link.failingSince === undefined);
  }

  now(): number {
    return performance.now() + this.offset;
  }

  /** Waits for a first connection, or a first failure. Only a wrong configuration rejects. */
  async open(): Promise<void> {
    const giveUpAt = performance.now() + this.timeouts.writeMs;
    for (;;) {
      const errors = [this.connectionError, ...this.topology.links().map((link) => link.lastError)];
      errors.forEach(throwIfMisconfigured);
      if (this.available || this.client.status === 'reconnecting') return;
      if (performance.now() >= giveUpAt) return;
      await delay(2);
    }
  }

  /** Resolves once the slot's node answers, however long that takes, or at shutdown. */
  async recovery(slot: number): Promise<void> {
    while (!this.closed) {
      const link = this.topology.linkOf(slot);
      if (link.usable(performance.now())) return;
      await link.recovery(LEAST_PATIENCE_MS);
    }
  }

  close(): void {
    this.closed = true;
    this.topology.close();
    this.client.disconnect();
  }

  /**
   * Sends a command for one slot. The timeout counts from when that slot's node began to fail, so
   * a blip is waited out and an outage costs no waiting at all.
   */
  async send<T>(
    slot: number,
    timeoutMs: number,
    command: (session: Session) => Promise<T>,
  ): Promise<T> {
    const startedAt = performance.now();
    for (let now = startedAt; ; now = performance.now()) {
      const link = this.topology.linkOf(slot);
      const session = link.usable(now);
      const leftMs = Math.min(link.failingSince ?? startedAt, startedAt) + timeoutMs - now;
      if (!session && leftMs <= 0) throw this.outage(link);
      if (!session) {
        await link.recovery(Math.min(leftMs, REROUTE_MS));
        continue;
      }
      try {
        const reply = await within(
          Math.max(leftMs, REROUTE_MS),
          command(session),
          () => link.replies,
        );
        link.replies++;
        // After a redirection the reply is from a node whose lineage is not the one presumed.
        if (this.topology.linkOf(slot).current === session) return reply;
      } catch (error) {
        if (isAboutCommand(error)) throw this.refusal(link, error);
        link.fail(now, error);
      }
      if (performance.now() >= startedAt + timeoutMs) throw this.outage(link);
    }
  }

  private outage(link: Link): CacheUnavailableError {
    const cause = link.lastError ?? this.connectionError ?? new Error('Redis is not connected');
    if (!link.reported && link.failingSince !== -Infinity) this.observer.failed(cause);
    link.reported = true;
    return new CacheUnavailableError(cause);
  }

  private refusal(link: Link, error: Error): Error {
    link.replies++;
    // redlock answers this by sending the script's text.
    if (error.message.startsWith('NOSCRIPT')) return error;
    const cause = withoutCommand(error);
    this.observer.failed(cause);
    return new CacheUnavailableError(cause);
  }
}

/** Lets an outage pass, and throws for an error that no amount of waiting cures. */
export function throwIfMisconfigured(error: unknown): void {
  const cause = error instanceof CacheUnavailableError ? error.cause : error;
  if (cause instanceof Error && MISCONFIGURED.test(cause.message)) {
    throw new Error(`Redis refuses the cache's connection: ${cause.message}`);
  }
}

function isAboutCommand(error: unknown): error is Error {
  return error instanceof Error && error.name === 'ReplyError' && !NODE_TROUBLE.test(error.message);
}
