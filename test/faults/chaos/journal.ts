/** Milliseconds on the system's monotonic clock, which all processes share. */
export function now() {
  const [seconds, nanoseconds] = process.hrtime();
  return seconds * 1000 + nanoseconds / 1e6;
}

/** What an instance did since its last page. */
export interface Page {
  /** Every write that returned before this is on this page or an earlier one. */
  until: number;
  /** Triples of key, version and time: a read's start, or a write's return. */
  reads: Float64Array;
  writes: Float64Array;
  loads: number;
  /** The names of the errors that calls ended in. */
  errors: Record<Kind, string[]>;
  slowestMs: Record<Kind, number>;
}

export type Kind = 'read' | 'write';

/** A process that has not run for this long was frozen. */
const PAUSE_MS = 1000;

/** Records an instance's calls. */
export class Journal {
  private rows: Record<Kind, number[]> = { read: [], write: [] };
  private errors: Page['errors'] = { read: [], write: [] };
  private slowestMs: Page['slowestMs'] = { read: 0, write: 0 };
  private seenAt = now();
  private pausedMs = 0;

  async record(kind: Kind, call: () => Promise<{ id: number; version: number }[]>) {
    const startedAt = this.tick();
    const { pausedMs } = this;
    try {
      const rows = await call();
      const time = kind === 'read' ? startedAt : now();
      for (const { id, version } of rows) this.rows[kind].push(id, version, time);
    } catch (error) {
      this.errors[kind].push((error as Error).name);
    }
    const ms = this.tick() - startedAt - (this.pausedMs - pausedMs);
    this.slowestMs[kind] = Math.max(this.slowestMs[kind], ms);
  }

  turnPage(loads: number): Page {
    const { rows, errors, slowestMs } = this;
    this.rows = { read: [], write: [] };
    this.errors = { read: [], write: [] };
    this.slowestMs = { read: 0, write: 0 };
    const [reads, writes] = [new Float64Array(rows.read), new Float64Array(rows.write)];
    return { until: this.tick(), reads, writes, loads, errors, slowestMs };
  }

  /** The time for which a process was frozen does not count towards its calls. */
  private tick() {
    const time = now();
    if (time - this.seenAt > PAUSE_MS) this.pausedMs += time - this.seenAt;
    return (this.seenAt = time);
  }
}
