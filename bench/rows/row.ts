import type { Experiment } from '../trials/trial.js';

/** One comparison: ours, and the subjects whose best it is held against. */
export interface Row {
  /** What a filter on the command line matches. */
  id: string;
  title: string;
  /** Calls a second unless stated. In 'ms' and 'MB', less is better. */
  unit?: 'keys/s' | 'ms' | 'MB';
  /** Bounds ours over the best of `others`, or our own score where there are none. */
  goal?: { atLeast: number } | { atMost: number };
  ours: Experiment;
  others: Record<string, Experiment>;
  /** Too long to repeat in every round. */
  once?: boolean;
}

/** The rows of one table. */
export interface Section {
  title: string;
  rows: Row[];
}
