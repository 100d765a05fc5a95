import * as v from 'valibot';
import type { Store } from '../store/store.js';
import type { Step } from './history.js';
import type { InstanceState, Tally } from './stats.js';

const FORMAT = 1;

/** What an instance leaves in the store for those who watch the fleet. */
export interface Report {
  /** On the store's clock. */
  at: number;
  host: string;
  pid: number;
  /** The module's options that a write from outside the app must also respect. */
  settings: { settleMs: number; membershipMs: number };
  state: InstanceState;
  total: Tally;
  /** Whether someone has asked for reports lately. If not, `caches` and `steps` are empty. */
  detailed: boolean;
  caches: [name: string, tally: Tally][];
  steps: Step[];
}

const envelope = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ format: v.literal(FORMAT), report: v.looseObject({ at: v.number() }) }),
);

/** A report as it is stored. */
export function encodeReport(report: Report): string {
  return JSON.stringify({ format: FORMAT, report });
}

/** The last report of each running instance, but for those in another format. */
export async function readReports({ telemetry }: Store): Promise<Report[]> {
  return (await telemetry.reports()).flatMap((text) => {
    const parsed = v.safeParse(envelope, text);
    return parsed.success ? (parsed.output.report as unknown as Report) : [];
  });
}
