import { expect, it, onTestFinished } from 'vitest';
import { idleClients } from '../../lib/cli/doctor/clients.js';
import { expiries } from '../../lib/cli/doctor/memory.js';
import { clusterState, replication } from '../../lib/cli/doctor/topology.js';
import { freePort, startRedis, type RedisServerOptions } from '../support/servers/index.js';
import { breakwater } from './cli.js';

// A loaded machine makes any command slow, so the log is off unless a test turns it on.
const QUIET = ['--slowlog-log-slower-than', '-1'];

async function patient(options: RedisServerOptions = {}) {
  const redis = await startRedis({ ...options, args: [...QUIET, ...(options.args ?? [])] });
  onTestFinished(() => redis.stop());
  const doctor = async (...args: string[]) => {
    const { code, json, stdout } = await breakwater(['doctor', '--json', ...args], {
      REDIS_URL: redis.url,
    });
    const findings: { check: string; level: string; remedy?: string }[] = json();
    expect(findings.filter(({ level, remedy }) => level !== 'ok' && !remedy)).toEqual([]);
    return {
      code,
      stdout,
      ...Object.fromEntries(findings.map((each) => [each.check, each])),
    } as any;
  };
  return { admin: redis.admin, doctor };
}

const found = (level: string, text: string) => ({ level, message: expect.stringContaining(text) });

it('warns of the defaults, and fails on that only if strict', async () => {
  const { doctor } = await patient();
  expect(await doctor()).toMatchObject({
    code: 0,
    maxmemory: found('warning', 'No limit'),
    replication: found('warning', 'no replica'),
    'eviction policy': found('ok', 'noeviction'),
    evictions: { level: 'ok' },
    expiries: { level: 'ok' },
    connections: { level: 'ok' },
    'idle clients': found('ok', 'timeout is off; 0 clients'),
    'slow log': { level: 'ok' },
    'big keys': { level: 'ok' },
  });
  expect((await doctor('--strict')).code).toBe(1);
});

it('says what each eviction policy means', async () => {
  const { admin, doctor } = await patient();
  for (const [policy, level, text] of [
    ['volatile-lru', 'ok', 'Counters are never evicted'],
    ['volatile-ttl', 'warning', 'fences and locks are the first to go'],
    ['volatile-lfu', 'warning', 'go early'],
    ['volatile-random', 'warning', 'as readily as entries'],
    ['allkeys-lru', 'warning', 'Counters then lose their counts'],
  ] as const) {
    await admin.config('SET', 'maxmemory-policy', policy);
    expect((await doctor())['eviction policy']).toMatchObject(found(level, text));
  }
});

it('finds big keys, a full server and evictions', async () => {
  const { admin, doctor } = await patient();
  await admin.set('shop:v:{page:1}:n', 'x'.repeat(3_000_000));
  await admin.set('shop:bloom1:{product:0}', 'x'.repeat(2_000_000));
  await admin.config('SET', 'maxmemory', '4mb');
  expect(await doctor()).toMatchObject({
    code: 1,
    maxmemory: found('problem', 'refuses to store'),
    'big keys': found('warning', '1 of 2 keys take 1.0 MiB or more: shop:v:{page:1}:n'),
  });
  expect((await doctor('--prefix', 'blog'))['big keys'].level).toBe('ok');
  await admin.config('SET', 'maxmemory-policy', 'allkeys-lru');
  expect((await doctor()).evictions).toMatchObject(found('warning', 'keys were evicted'));
});

it('finds slow commands, without showing their arguments', async () => {
  const { admin, doctor } = await patient({ args: ['--enable-debug-command', 'yes'] });
  await admin.config('SET', 'slowlog-log-slower-than', '0');
  await admin.set('session', 'secret');
  await admin.call('DEBUG', 'SLEEP', '0.26');
  const result = await doctor();
  expect(result).toMatchObject({ code: 1, 'slow log': found('problem', 'DEBUG') });
  expect(result.stdout).not.toContain('secret');
});

it('finds a lack of connections, a short timeout and a replica', async () => {
  const { admin, doctor } = await patient({ args: ['--maxclients', '2', '--timeout', '4'] });
  await admin.replicaof('127.0.0.1', await freePort());
  expect(await doctor()).toMatchObject({
    connections: found('warning', '2 of 2'),
    'idle clients': found('warning', 'timeout is 4 s'),
    replication: found('problem', 'is a replica'),
  });
});

it('reports a denied or renamed command as not checked, and goes on', async () => {
  const { admin, doctor } = await patient({
    acl: { username: 'app', password: 'secret', rules: '~* +@all -slowlog -memory' },
    args: ['--rename-command', 'CONFIG', ''],
  });
  await admin.set('key', 1);
  expect(await doctor()).toMatchObject({
    code: 0,
    'slow log': found('not checked', 'NOPERM'),
    'big keys': found('not checked', 'NOPERM'),
    'idle clients': found('not checked', 'unknown command'),
    evictions: { level: 'ok' },
  });
});

it('judges states that take a real server too long to reach', async () => {
  const node = (info: object, reply = '') =>
    ({ info: async () => info, setting: async () => 0, ask: async () => reply }) as any;
  const verdicts = await Promise.all([
    idleClients(node({}, 'id=1 idle=900 flags=N\n'.repeat(100)), {} as any),
    expiries(node({ expired_keys: '9', expired_stale_perc: '40.00' }), {} as any),
    replication(node({ role: 'master', slave0: 'state=online,offset=1,lag=30' }), {} as any),
    clusterState([node({}, 'cluster_state:fail\r\ncluster_slots_ok:10923\r\n')]),
    expiries(node({}), {} as any),
  ]);
  expect(verdicts).toMatchObject([
    found('warning', '100 clients have been idle'),
    found('warning', '40.00% await removal'),
    found('warning', 'syncing or behind'),
    found('problem', 'Only 10923 of 16384'),
    found('not checked', 'does not report expired_keys'),
  ]);
});
