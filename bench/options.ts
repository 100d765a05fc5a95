import { join } from 'node:path';
import { parseArgs } from 'node:util';

export const USAGE = `npm run bench -- [options] [filter...]

A filter picks the rows whose id starts with it, such as memory-hit or redis-hit/23kb.

  --list        print the ids of the rows
  --rounds N    rounds for each subject, of which the median counts (3)
  --seconds N   length of a round, after a warm-up in proportion (1)
  --quick       one short round at a hundredth of the size: a check, not a measurement
  --ours        leave out the other subjects
  --profile     save a CPU profile of ours for each row, and print its hottest functions
  --out FOLDER  where the tables, the chart and the profiles go (bench/results)`;

export interface Options {
  filters: string[];
  rounds: number;
  seconds: number;
  scale: number;
  out: string;
  help: boolean;
  list: boolean;
  ours: boolean;
  profile: boolean;
}

export function parseOptions(): Options {
  const flag = { type: 'boolean', default: false } as const;
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      rounds: { type: 'string' },
      seconds: { type: 'string' },
      out: { type: 'string', default: join(import.meta.dirname, 'results') },
      help: flag,
      list: flag,
      quick: flag,
      ours: flag,
      profile: flag,
    },
  });
  return {
    ...values,
    filters: positionals.map((filter) => filter.toLowerCase()),
    rounds: positive('rounds', values.rounds ?? (values.quick || values.profile ? 1 : 3)),
    seconds: positive('seconds', values.seconds ?? (values.quick ? 0.1 : 1)),
    scale: values.quick ? 0.01 : 1,
  };
}

function positive(name: string, given: string | number): number {
  if (!(Number(given) > 0)) throw new Error(`--${name} must be a positive number, not '${given}'`);
  return Number(given);
}
