/* Prints what instances and writes cost one Redis server, by its own counters. */
import { setTimeout as sleep } from 'node:timers/promises';
import { CacheService } from 'nestjs-breakwater';
import { parseInfo } from '../../../lib/store/redis/info.js';
import { startApp } from '../../support/fleet/app.js';
import { startRedis } from '../../support/servers/index.js';

const SIZES = [1, 10, 50];
const IDLE_SECONDS = 10;
const WRITES = 300;

const redis = await startRedis();

async function counters() {
  const info = parseInfo(await redis.admin.info('everything'));
  const sum = (...names: string[]) =>
    names.reduce((total, name) => total + Number(/[\d.]+/.exec(info[name] ?? '0')), 0);
  return {
    scripts: sum('cmdstat_eval', 'cmdstat_evalsha'),
    bytes: sum('total_net_input_bytes', 'total_net_output_bytes'),
    cpuMicros: 1e6 * sum('used_cpu_sys', 'used_cpu_user'),
    seconds: performance.now() / 1000,
  };
}

async function during(work: () => Promise<unknown>) {
  const before = await counters();
  await work();
  const after = await counters();
  return (name: keyof typeof before) => after[name] - before[name];
}

const apps = [];
const rows = [];
for (const size of SIZES) {
  while (apps.length < size) apps.push(await startApp({ redis: redis.url, prefix: 'shop' }));
  const cache = apps[0]!.get(CacheService);
  const write = (key: number) => cache.invalidate({ name: 'product', key });
  await write(0);

  const idle = await during(() => sleep(IDLE_SECONDS * 1000));
  const busy = await during(async () => {
    for (let key = 0; key < WRITES; key++) await write(key);
  });
  const rate = (name: Parameters<typeof idle>[0]) => idle(name) / idle('seconds');
  const perWrite = (name: Parameters<typeof idle>[0]) =>
    Math.round((busy(name) - rate(name) * busy('seconds')) / WRITES);
  rows.push({
    instances: size,
    connections: Number(parseInfo(await redis.admin.info('clients')).connected_clients) - 1,
    'idle scripts/s': Math.round(rate('scripts')),
    'idle bytes/s': Math.round(rate('bytes')),
    'idle CPU µs/s': Math.round(rate('cpuMicros')),
    'scripts/write': perWrite('scripts'),
    'bytes/write': perWrite('bytes'),
    'CPU µs/write': perWrite('cpuMicros'),
  });
}
console.table(rows);
await Promise.all(apps.map((app) => app.close()));
await redis.stop();
