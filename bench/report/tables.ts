import { OURS, type Result } from '../result.js';
import type { Sample } from '../trials/trial.js';

export const rounded = (value: number): string =>
  value.toLocaleString('en', { maximumSignificantDigits: 3 });

const duration = (ms: number): string =>
  ms < 1 ? `${rounded(ms * 1000)} µs` : `${rounded(ms)} ms`;

const microseconds = (ms: number): string => (ms * 1000).toFixed(1);

const optional = (value: number | undefined, format: (value: number) => string): string =>
  value === undefined ? '' : format(value);

const score = ({ row }: Result, sample: Sample): string =>
  `${rounded(sample.score)}${row.unit ? ` ${row.unit}` : '/s'}`;

/** A Markdown table without the columns that no line fills. */
function table(header: string[], lines: string[][]): string {
  const used = (_: string, column: number): boolean => lines.some((line) => line[column]);
  return [header, header.map(() => '---'), ...lines]
    .map((cells) => `| ${cells.filter(used).join(' | ')} |`)
    .join('\n');
}

/** One line for each row: ours, the best of the others, and the goal. */
export function summaryTable(results: Result[]): string {
  const lines = results.map((result) => {
    const { row, ours, others, figure, met } = result;
    const [best] = others;
    const unit = best ? '×' : ` ${row.unit ?? ''}`;
    const { goal } = row;
    const bound =
      goal && ('atLeast' in goal ? `≥ ${rounded(goal.atLeast)}` : `≤ ${rounded(goal.atMost)}`);
    return [
      row.title,
      score(result, ours),
      best ? `${score(result, best[1])} (${best[0]})` : '',
      best ? `${rounded(figure)}×` : '',
      bound ? `${bound}${unit}: ${met ? 'met' : '**missed**'}` : '',
    ];
  });
  return table(['work', OURS, 'held against', 'ratio', 'goal'], lines);
}

/** One line for each subject of each row. */
export function detailTable(results: Result[]): string {
  const lines = results.flatMap((result) =>
    [[OURS, result.ours] as const, ...result.others].map(([label, sample]) => [
      label === OURS ? result.row.title : '',
      label,
      score(result, sample),
      optional(sample.p50, duration),
      optional(sample.p99, duration),
      optional(sample.cpu, microseconds),
      optional(sample.redisCpu, microseconds),
      optional(sample.commands, (commands) => commands.toFixed(2)),
      optional(sample.bytes, rounded),
      optional(sample.staleReads, String),
      optional(sample.peakMb, rounded),
    ]),
  );
  const costs = ['CPU, µs', 'Redis CPU, µs', 'Redis commands'];
  const counts = ['bytes an entry', 'stale reads', 'peak growth, MB'];
  return table(['work', 'subject', 'score', 'p50', 'p99', ...costs, ...counts], lines);
}
