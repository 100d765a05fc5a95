// An instance in a process of its own, which dies when its rule has been called `dieAt` times.
import { until } from '../../support/servers/index.js';
import { sourceAt } from './databases.js';
import { startInstance } from './instance.js';

const [redis = '', prefix = '', database = '', dieAt] = process.argv.slice(2);
let calls = 0;
const key = (row: { id?: unknown }) => {
  if (++calls === Number(dieAt)) process.kill(process.pid, 'SIGKILL');
  return row.id;
};
const { cdc } = await startInstance({
  redis,
  prefix,
  cdc: {
    source: sourceAt(database),
    tables: { 'test.items': { name: 'price', key } },
    lease: '3s',
  },
});
console.log('started');
await until('it reads', () => cdc.status().reading);
console.log('reading');
