/** The topic on which instances are asked for a report. */
export const REPORTS_TOPIC = 'reports';

/** How many keys a Redis server has removed by itself since it started. */
export interface Turnover {
  evictedKeys: number;
  expiredKeys: number;
}

/** What operators learn through the store. Nothing that the cache does depends on it. */
export interface Telemetry {
  /** Replaces an instance's report. A life of 0 withdraws it. */
  report(instance: string, text: string, lifeMs: number): Promise<void>;
  /** The reports that have not run out. */
  reports(): Promise<string[]>;
  /** Wakes every instance on `REPORTS_TOPIC`. */
  askForReports(): Promise<void>;
  /** The figures of the server that an entry belongs to, if it tells them. */
  turnover(entry: string): Promise<Turnover | undefined>;
}
