import type { Change } from '../change.js';
import type { ChangeBatch } from './change-source.js';

/** The connection is paused once this many changes, or bytes of log, wait for delivery. */
export const BUFFER_LIMITS = { changes: 10_000, bytes: 32 * 1024 * 1024 } as const;
const IDLE_MS = 1000;

/** Whatever feeds a buffer, such as a socket. */
export interface Flow {
  pause(): void;
  resume(): void;
}

/** Turns a library's events into batches: the next one fills while the last one is delivered. */
export class ChangeBuffer {
  /** Paused while the buffer is full. */
  flow: Flow | undefined;
  private changes: Change[] = [];
  private bytes = 0;
  private committedAt: number | undefined;
  private failure: { error: unknown } | undefined;
  private wake: (() => void) | undefined;

  constructor(
    /** Where to resume once everything added so far has been delivered. */
    public position: string,
    private readonly signal: AbortSignal,
  ) {}

  /** Adds the changes that `bytes` of log held. */
  add(changes: readonly Change[], bytes = 0, committedAt?: number): void {
    if (changes.length === 0) return;
    for (const change of changes) this.changes.push(change);
    this.bytes += bytes;
    this.committedAt ??= committedAt;
    if (this.changes.length >= BUFFER_LIMITS.changes || this.bytes >= BUFFER_LIMITS.bytes) {
      this.flow?.pause();
    }
    this.wake?.();
  }

  /** Ends the stream. What waits is not delivered: the position may have moved past a lost event. */
  readonly fail = (error: unknown): void => {
    this.failure ??= { error };
    this.wake?.();
  };

  /** Throws if the stream has failed or was told to stop. */
  throwIfEnded(): void {
    this.signal.throwIfAborted();
    if (this.failure) throw this.failure.error;
  }

  /** Resolves as soon as there is a change, and otherwise after a second with only the position. */
  async take(): Promise<ChangeBatch & { position: string }> {
    this.throwIfEnded();
    if (this.changes.length === 0) await this.idle();
    this.throwIfEnded();

    const { changes, position, committedAt } = this;
    this.changes = [];
    this.bytes = 0;
    this.committedAt = undefined;
    this.flow?.resume();
    return { changes, position, committedAt };
  }

  private idle(): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.signal.removeEventListener('abort', wake);
        this.wake = undefined;
        resolve();
      };
      const timer = setTimeout(wake, IDLE_MS);
      this.signal.addEventListener('abort', wake);
      this.wake = wake;
    });
  }
}
