/** A table's row, by column name. A column that the log left out is absent. */
// Rules read columns that no compiler can know, and pass them on as keys.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Row = Readonly<Record<string, any>>;

/** One row was inserted (no `before`), updated, or deleted (no `after`). */
export interface RowChange {
  readonly kind: 'row';
  /** `schema.table`, or `database.table` in MySQL. */
  readonly table: string;
  readonly before?: Row;
  readonly after?: Row;
}

/** Any row of a table may have changed, as after `TRUNCATE`. */
export interface TableChange {
  readonly kind: 'table';
  readonly table: string;
}

/** A statement that the log holds as text, with none of the rows that it changed. */
export interface StatementChange {
  readonly kind: 'statement';
  readonly sql: string;
  /** Where the statement's unqualified table names live. */
  readonly schema?: string;
}

/** Changes may have been missed: those of `table`, or those of every table. */
export interface Gap {
  readonly kind: 'gap';
  readonly table?: string;
  /** What went wrong, to be reported. Absent when nothing did, as on the very first start. */
  readonly problem?: string;
  readonly error?: unknown;
}

/** What a source has seen in the database's log. */
export type Change = RowChange | TableChange | StatementChange | Gap;
