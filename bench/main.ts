import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseOptions, USAGE, type Options } from './options.js';
import { chart } from './report/chart.js';
import { conditions } from './report/conditions.js';
import { hottestFunctions } from './report/profile.js';
import { detailTable, summaryTable } from './report/tables.js';
import { runRow, type Result } from './result.js';
import { besideFloors } from './rows/floors.js';
import { besideNeighbours, otherSizes } from './rows/neighbours.js';
import { besidePeers } from './rows/peers.js';
import type { Row } from './rows/row.js';

const SECTIONS = [besidePeers, besideFloors, besideNeighbours, otherSizes];
const ROWS = SECTIONS.flatMap(({ rows }) => rows);

function select({ filters, ours }: Options): Row[] {
  const unknown = filters.find((filter) => !ROWS.some(({ id }) => id.startsWith(filter)));
  if (unknown) throw new Error(`No row's id starts with '${unknown}': see --list`);
  return ROWS.filter(
    ({ id }) => filters.length === 0 || filters.some((filter) => id.startsWith(filter)),
  ).map((row) => (ours ? { ...row, others: {}, goal: undefined } : row));
}

/** A row that fails its checks is reported and fails the run, and the other rows go on. */
async function runAll(options: Options): Promise<{ results: Result[]; failures: string[] }> {
  const results: Result[] = [];
  const failures: string[] = [];
  for (const row of select(options)) {
    console.error(`Measuring ${row.id}`);
    const profile = options.profile
      ? join(options.out, `${row.id.replace('/', '-')}.cpuprofile`)
      : undefined;
    try {
      const result = await runRow(row, options.rounds, { ...options, profile });
      results.push(result);
      if (result.ours.staleReads) failures.push(`**${row.id} failed:** it served stale reads`);
      if (profile) console.error(`${profile}\n${hottestFunctions(profile)}`);
    } catch (error) {
      failures.push(`**${row.id} failed:** ${String(error)}`);
    }
  }
  return { results, failures };
}

async function benchmark(options: Options): Promise<void> {
  mkdirSync(options.out, { recursive: true });
  const { results, failures } = await runAll(options);

  const parts = [`Median of ${options.rounds} × ${options.seconds} s. ${conditions()}`];
  if (options.scale < 1)
    parts.push('**A quick run: sizes are a hundredth of what the titles say.**');
  for (const section of SECTIONS) {
    const own = results.filter(({ row }) => section.rows.some(({ id }) => id === row.id));
    if (own.length === 0) continue;
    parts.push(`## ${section.title}`, summaryTable(own), detailTable(own));
    if (section === besidePeers) writeFileSync(join(options.out, 'chart.svg'), chart(own));
  }
  const report = `${[...parts, ...failures].join('\n\n')}\n`;
  writeFileSync(join(options.out, 'results.md'), report);
  console.log(report);
  if (failures.length > 0) process.exitCode = 1;
}

const options = parseOptions();
if (options.help) console.log(USAGE);
else if (options.list)
  console.log(
    select(options)
      .map(({ id, title }) => `${id.padEnd(30)}${title}`)
      .join('\n'),
  );
else await benchmark(options);
