import { inspect, parseArgs } from 'node:util';
import { complaint, simulate } from './simulation.js';

const { values } = parseArgs({
  options: {
    seed: { type: 'string' },
    from: { type: 'string', default: '1' },
    seeds: { type: 'string', default: '2000' },
  },
});

for (const [option, value] of Object.entries(values)) {
  if (!/^\d+$/.test(value)) throw new TypeError(`--${option} must be a whole number`);
}

const show = (detail: unknown) =>
  inspect(detail, { depth: 4, breakLength: Infinity, compact: true }).replace(
    /<Buffer[^>]*>/g,
    '<bytes>',
  );

if (values.seed) {
  const report = await simulate(Number(values.seed), {}, (who, what, detail = '') =>
    console.log(who, what, show(detail)),
  );
  console.dir(report, { depth: 4 });
} else {
  const total = { seeds: 0, failed: 0, reads: 0, hits: 0, writes: 0, events: 0, stale: 0 };
  for (let seed = Number(values.from); total.seeds < Number(values.seeds); seed++, total.seeds++) {
    const report = await simulate(seed);
    for (const count of ['reads', 'writes', 'events', 'stale'] as const)
      total[count] += report[count];
    total.hits += report.outcomes.memoryHits + report.outcomes.storeHits;
    const failure = complaint(seed, report);
    if (!failure) continue;
    total.failed++;
    console.log(failure);
  }
  console.log(total);
  process.exitCode = total.failed > 0 ? 1 : 0;
}
