import { parseArgs } from 'node:util';
import { toMilliseconds } from '../../../lib/duration.js';
import { TOPOLOGIES } from '../../store/deployments.js';
import { count, type Figures, HEAD, rowOf } from './figures.js';
import { runFaults, soak } from './run.js';

const USAGE = `npm run chaos -- [options]

  --only <pattern>   the faults whose names match, such as "cluster|soak"
  --fault <time>     how long each fault lasts (3s)
  --after <time>     how long the load goes on after each recovery (1s)
  --operations <n>   repeats the faults until they have seen this many reads and writes (1)
  --soak <time>      the length of the soak (60s)
  --limit <time>     the run fails if it takes longer (15m)`;

/** Over the second half of the soak. The first is for caches and compiled code to fill up. */
const MAX_GROWTH_BYTES = 2_000_000;

const { values } = parseArgs({
  options: {
    only: { type: 'string', default: '' },
    fault: { type: 'string', default: '3s' },
    after: { type: 'string', default: '1s' },
    operations: { type: 'string', default: '1' },
    soak: { type: 'string', default: '60s' },
    limit: { type: 'string', default: '15m' },
    help: { type: 'boolean' },
  },
});

function quit(message: string, code = 1): never {
  console.log(message);
  process.exit(code);
}

function time(name: 'fault' | 'after' | 'soak' | 'limit') {
  return toMilliseconds(values[name]) ?? quit(`--${name} must be a duration, such as 3s`);
}

if (values.help) quit(USAGE, 0);
const only = new RegExp(values.only.trim(), 'i');
const [faultMs, afterMs, soakMs] = [time('fault'), time('after'), time('soak')];
const operations = Number(values.operations);
if (!(operations >= 1)) quit('--operations must be a number, such as 10000000');
// The servers and instances die with this process.
setTimeout(() => quit(`The run took longer than ${values.limit}`), time('limit')).unref();

const all: Figures[] = [];
const failures: string[] = [];
function onFigures(figures: Figures) {
  if (all.push(figures) === 1) console.log(HEAD);
  failures.push(...figures.failures);
  console.log(rowOf(figures));
}

type Total = 'reads' | 'writes' | 'loads' | 'stale';
const sum = (name: Total) => all.reduce((total, figures) => total + figures[name], 0);
const totals = () =>
  (['reads', 'writes', 'loads', 'stale'] as const)
    .map((name) => `${count(sum(name))} ${name}`)
    .join(', ');

do {
  for (const topology of TOPOLOGIES) {
    const stale = await runFaults(topology, { only, faultMs, afterMs, onFigures });
    failures.push(...stale.map((read) => `${topology}: ${JSON.stringify(read)}`));
  }
} while (all.length > 0 && failures.length === 0 && sum('reads') + sum('writes') < operations);
if (all.length > 0) console.log(`\nUnder faults: ${totals()}`);

if (only.test('single: soak')) {
  const { figures, memory } = await soak(soakMs, 6);
  failures.push(...figures.failures);
  console.log(`\n${HEAD}\n${rowOf(figures)}\n`);
  for (const part of ['heap', 'redis'] as const) {
    const bytes = memory.map((sample) => sample[part]);
    console.log(`Soak, ${part} in MB: ${bytes.map((n) => (n / 1e6).toFixed(1)).join(', ')}`);
    if (bytes[5]! - bytes[2]! > MAX_GROWTH_BYTES) failures.push(`soak: ${part} memory grows`);
  }
} else if (all.length === 0) {
  quit(`No fault's name matches ${only}`);
}
if (failures.length > 0) quit(`\nFailed:\n${failures.join('\n')}`);
