import type { Change } from '../change.js';

/** A table that has rules. */
export interface FollowedTable {
  /** `schema.table` as the rules spell it. Letter case does not count. */
  readonly name: string;
  /** The columns that its rules are known to read. */
  readonly columns: readonly string[];
}

/** What a source is asked to read. */
export interface ReadRequest {
  readonly tables: readonly FollowedTable[];
  /** The cache's prefix, for naming what the source keeps on its server. */
  readonly prefix: string;
  /** The last position that was saved. With none, start anywhere and yield a `gap` first. */
  readonly position: string | undefined;
  /** Aborted when this instance must stop reading. */
  readonly signal: AbortSignal;
}

/** Changes that are committed, and visible to the application's own queries. */
export interface ChangeBatch {
  readonly changes: readonly Change[];
  /** Where to resume once these changes have been delivered. `undefined` forgets the position. */
  readonly position: string | undefined;
  /** When the oldest of them was committed, in milliseconds since 1970. */
  readonly committedAt?: number;
  /** Set on a batch that comes before the log is open, and so does not show that reading works. */
  readonly preliminary?: boolean;
}

/** A database's log. */
export interface ChangeSource {
  /** Tells this log from any other. It is shown in reports, so it holds no secret. */
  readonly id: string;

  /** Rejects with `CdcSetupError` for what a person must change; any other failure is retried. */
  check(tables: readonly FollowedTable[]): Promise<void>;

  /**
   * Yields batches until the signal aborts. The next batch is asked for only when the last one has
   * been invalidated and its position saved. After a failure, `read` is called again.
   */
  read(request: ReadRequest): AsyncIterable<ChangeBatch>;
}
