import type { Row } from './rows/row.js';
import { quantile, sum } from './timing.js';
import { Trial, type Sample, type TrialOptions } from './trials/trial.js';

export const OURS = 'breakwater';

export interface Result {
  row: Row;
  ours: Sample;
  /** Best first. */
  others: [label: string, sample: Sample][];
  /** Ours over the best of the others, or our own score where there are none. */
  figure: number;
  /** Undefined for a row without a goal. */
  met?: boolean;
}

/** Runs a row's subjects in turn, round after round, so that a slow spell falls on all of them. */
export async function runRow(row: Row, rounds: number, options: TrialOptions): Promise<Result> {
  const ourSamples: Sample[] = [];
  const entrants = Object.entries(row.others).map(([label, experiment]) => ({
    label,
    experiment,
    samples: [] as Sample[],
  }));
  for (let round = 0; round < (row.once ? 1 : rounds); round++) {
    ourSamples.push(await Trial.run(row.ours, options));
    for (const { experiment, samples } of entrants) {
      samples.push(await Trial.run(experiment, { ...options, profile: undefined }));
    }
  }

  const ours = median(ourSamples);
  const direction = row.unit === 'ms' || row.unit === 'MB' ? 1 : -1;
  const others = entrants
    .map(({ label, samples }): [string, Sample] => [label, median(samples)])
    .sort(([, a], [, b]) => direction * (a.score - b.score));
  const figure = ours.score / (others[0]?.[1].score ?? 1);
  const { goal } = row;
  const met =
    goal &&
    !ours.staleReads &&
    ('atLeast' in goal ? figure >= goal.atLeast : figure <= goal.atMost);
  return { row, ours, others, figure, met };
}

/** The round with the median score, but with the stale reads of all rounds. */
function median(samples: Sample[]): Sample {
  const middle = quantile(
    samples.map(({ score }) => score),
    0.5,
  );
  const sample = samples.find(({ score }) => score === middle) as Sample;
  if (sample.staleReads === undefined) return sample;
  return { ...sample, staleReads: sum(samples.map(({ staleReads = 0 }) => staleReads)) };
}
