// Measures change capture's lag, and its row rate beside that of the source library alone.
import { parseArgs } from 'node:util';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { type Database, databases, sourceAt } from '../../test/cdc/support/databases.js';
import { startInstance } from '../../test/cdc/support/instance.js';
import { startRedis, until } from '../../test/support/servers/index.js';
import { quantile } from '../timing.js';
import { libraryAlone } from './library-alone.js';

const GOALS = { medianLagMs: 50, rateRatio: 0.5 };
const ROWS_PER_TRANSACTION = 1000;

const { values } = parseArgs({
  options: {
    rows: { type: 'string', default: '200000' },
    updates: { type: 'string', default: '300' },
    rounds: { type: 'string', default: '3' },
    'max-keys': { type: 'string' },
  },
});
const [rows, updates, rounds] = [
  Number(values.rows),
  Number(values.updates),
  Number(values.rounds),
];
const maxKeys = values['max-keys'] === undefined ? undefined : Number(values['max-keys']);

type Instance = Awaited<ReturnType<typeof startInstance>>;
type Start = (reads: boolean) => Promise<Instance>;

/** From sending an UPDATE until an instance that does not read the log returns the new value. */
async function measureLag(db: Database, other: Instance): Promise<number[]> {
  const lags: number[] = [];
  for (let price = 1; price <= updates; price++) {
    await sleep(5);
    await other.prices.find(1);
    const sent = performance.now();
    await db.sql(`UPDATE test.items SET price = ${price} WHERE id = 1`);
    while ((await other.prices.find(1)) !== price) await nextTurn();
    lags.push(performance.now() - sent);
  }
  return lags;
}

/** Rows a second through a backlog of updates to distinct rows, connecting included. */
async function measureRates(
  db: Database,
  start: Start,
  other: Instance,
): Promise<{ alone: number; ours: number }> {
  const read = await libraryAlone(db);
  await other.cache.warm('price', () => Array.from({ length: rows }, (_, i) => [i + 1, 0]));
  for (let from = 0; from < rows; from += ROWS_PER_TRANSACTION) {
    await db.sql(
      `UPDATE test.items SET price = -1 WHERE id > ${from} AND id <= ${from + ROWS_PER_TRANSACTION}`,
    );
  }
  // A cache that is dropped whole says nothing of how far the reader is, so a mark ends the backlog.
  await other.cache.warm('mark', () => [[1, true]]);
  await db.sql('INSERT INTO test.marks VALUES (1)');

  let began = performance.now();
  let seen = 0;
  const stop = await new Promise<() => unknown>((resolve) => {
    const stopReading = read((count) => {
      if ((seen += count) === rows) resolve(stopReading);
    });
  });
  const alone = (rows * 1000) / (performance.now() - began);
  await stop();

  if (!(await other.cache.get('price', rows)) || !(await other.cache.get('mark', 1)))
    throw new Error('The end of the backlog was never cached');
  const reader = await start(true);
  began = performance.now();
  while (await other.cache.get('mark', 1)) await sleep(2);
  const ours = (rows * 1000) / (performance.now() - began);
  await until('the last row is dropped', async () => !(await other.cache.get('price', rows)));
  await reader.app.close();
  return { alone, ours };
}

async function round(
  startDatabase: () => Promise<Database>,
): Promise<Record<'p50' | 'p99' | 'alone' | 'ours', number>> {
  const [db, redis] = await Promise.all([startDatabase(), startRedis()]);
  const start: Start = (reads) =>
    startInstance({
      redis: redis.url,
      prefix: 'bench',
      priceOf: async (id) => {
        const [row] = (await db.sql(`SELECT price FROM test.items WHERE id = ${id}`)) as [
          { price: number },
        ];
        return row.price;
      },
      cdc: {
        ...(reads && { source: sourceAt(db.url) }),
        tables: {
          'test.items': { name: 'price', key: (row): unknown => row.id, maxKeys },
          'test.marks': { name: 'mark', key: (row): unknown => row.id },
        },
      },
    });
  await db.fill(rows);
  await db.sql('CREATE TABLE test.marks (id bigint PRIMARY KEY)');
  const [reader, other] = [await start(true), await start(false)];
  try {
    await until('it reads', () => reader.cdc.status().reading);
    const lags = await measureLag(db, other);
    await reader.app.close();
    return {
      p50: quantile(lags, 0.5),
      p99: quantile(lags, 0.99),
      ...(await measureRates(db, start, other)),
    };
  } finally {
    await other.app.close();
    await Promise.all([db.stop(), redis.stop()]);
  }
}

console.log('| source | median lag | p99 lag | library alone | change capture | ratio | goals |');
console.log('| --- | --- | --- | --- | --- | --- | --- |');
for (const [name, startDatabase] of Object.entries(databases)) {
  const results: Awaited<ReturnType<typeof round>>[] = [];
  while (results.length < rounds) results.push(await round(startDatabase));
  const median = (figure: keyof (typeof results)[number]): number =>
    quantile(
      results.map((result) => result[figure]),
      0.5,
    );
  const rate = (figure: 'alone' | 'ours'): string =>
    `${(Math.round(median(figure) / 1000) * 1000).toLocaleString('en-US')} rows/s`;
  const ratio = median('ours') / median('alone');
  const missed = [
    median('p50') >= GOALS.medianLagMs && 'lag',
    ratio < GOALS.rateRatio && 'rate',
  ].filter(Boolean);
  const cells = [
    name,
    `${median('p50').toFixed(1)} ms`,
    `${median('p99').toFixed(1)} ms`,
    rate('alone'),
    rate('ours'),
    `${ratio.toFixed(2)}×`,
    missed.length > 0 ? `missed: ${missed.join(', ')}` : 'met',
  ];
  console.log(`| ${cells.join(' | ')} |`);
}
