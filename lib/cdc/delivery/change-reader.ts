import { setTimeout as sleep } from 'node:timers/promises';
import { digest } from '../../codec/key.js';
import { LockTimeoutError } from '../../errors.js';
import type { LockContext } from '../../lock/lease.js';
import type { LockTaker } from '../../lock/lock-taker.js';
import type { Checkpoints } from '../../store/features.js';
import { CdcSetupError } from '../cdc-setup.error.js';
import type { Problem } from '../rules/drop-plan.js';
import type { RuleBook } from '../rules/rule-book.js';
import type { ChangeSource } from '../sources/change-source.js';
import type { ChangeApplier } from './change-applier.js';

/** A position saved in another format counts as lost. */
const POSITION_FORMAT = '1:';
const RETRY_MS = { first: 100, longest: 5000 };
const LOCK_WAIT_MS = 30_000;
const STOP_MS = 3000;

/** What a reader works with. */
export interface ReaderParts {
  readonly source: ChangeSource;
  readonly rules: RuleBook;
  readonly applier: ChangeApplier;
  /** Not `withLock`, whose async context would slow every promise in the process while it reads. */
  readonly locks: LockTaker;
  readonly checkpoints: Checkpoints;
  readonly prefix: string;
  readonly leaseMs: number;
  readonly report: (problem: Problem) => void;
}

/** How change capture stands on this instance. */
export interface CdcStatus {
  /** This instance is the one that reads, and has delivered its first batch. */
  readonly reading: boolean;
  /** How far behind it is. Absent while another instance reads. */
  readonly lagMs?: number;
}

/**
 * Takes its turn at reading a source. Whatever fails, it lets go of the lock and starts again from
 * the saved position, so while Redis is down the changes simply wait in the database's log.
 */
export class ChangeReader {
  /** Instances with other rules, as during a deployment, must not move this position. */
  private readonly name: string;
  private readonly stopping = new AbortController();
  private running: Promise<void> | undefined;
  private isChecked = false;
  private reading = false;
  private behindSince: number | undefined;
  private retryMs = RETRY_MS.first;

  constructor(private readonly parts: ReaderParts) {
    this.name = `cdc-${digest(`${parts.source.id}\n${parts.rules.text}`)}`;
  }

  /** Rejects for a wrong setup, but not because a server is away. */
  async start(): Promise<void> {
    await this.check().catch((error: unknown) => {
      if (error instanceof CdcSetupError) throw error;
      this.fail(error);
    });
    this.running = this.run();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    // A source may be stuck on a silent server; its lock then runs out by itself.
    await Promise.race([this.running, sleep(STOP_MS, undefined, { ref: false })]);
  }

  status(): CdcStatus {
    const { reading, behindSince } = this;
    if (behindSince !== undefined) return { reading, lagMs: Math.max(0, Date.now() - behindSince) };
    return reading ? { reading, lagMs: 0 } : { reading };
  }

  private async check(): Promise<void> {
    if (!this.isChecked) await this.parts.source.check(this.parts.rules.tables);
    this.isChecked = true;
  }

  private async run(): Promise<void> {
    const { locks, leaseMs } = this.parts;
    const { signal } = this.stopping;
    while (true) {
      try {
        await this.check();
        const terms = { waitMs: LOCK_WAIT_MS, leaseMs, signal, election: true };
        const taken = await locks.take(this.name, terms);
        await this.read(taken.lease.context).finally(() => taken.release());
      } catch (error) {
        if (error instanceof LockTimeoutError) this.behindSince = undefined;
        else if (!signal.aborted) this.fail(error);
      }
      await sleep(this.retryMs, undefined, { signal }).catch(() => undefined);
      if (signal.aborted) return;
    }
  }

  private async read({ signal: lockLost, token }: LockContext): Promise<void> {
    const signal = AbortSignal.any([this.stopping.signal, lockLost]);
    const { source, rules, applier, checkpoints, prefix } = this.parts;
    const text = await checkpoints.load(this.name);
    let saved = text?.startsWith(POSITION_FORMAT) ? text.slice(POSITION_FORMAT.length) : undefined;
    try {
      const request = { tables: rules.tables, prefix, position: saved, signal };
      for await (const { changes, position, committedAt, preliminary } of source.read(request)) {
        this.behindSince = committedAt ?? this.behindSince;
        await applier.apply(changes);
        if (position !== saved) {
          const record = position === undefined ? '' : POSITION_FORMAT + position;
          const isLatest = await checkpoints.save(this.name, record, token);
          if (!isLatest) throw new Error('another instance has taken over');
          saved = position;
        }
        this.reading = position !== undefined;
        if (preliminary) continue;
        this.behindSince = undefined;
        this.retryMs = RETRY_MS.first;
      }
    } finally {
      this.reading = false;
    }
  }

  private fail(error: unknown): void {
    this.behindSince ??= Date.now();
    this.retryMs = Math.min(this.retryMs * 2, RETRY_MS.longest);
    const message = `Reading ${this.parts.source.id} failed and will be retried`;
    this.parts.report({ message, error });
  }
}
