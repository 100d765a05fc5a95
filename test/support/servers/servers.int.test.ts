import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { Redis, type RedisOptions } from 'ioredis';
import { Kafka, logLevel } from 'kafkajs';
import { describe, expect, it, onTestFinished } from 'vitest';
import {
  ServerProcess,
  startKafkaMock,
  startMariaDb,
  startPostgres,
  startProxy,
  startRedis,
  subscribers,
} from './index.js';

async function started<T extends { stop(): Promise<void> }>(starting: Promise<T>) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

function connect(options: Pick<RedisOptions, 'host' | 'port' | 'tls' | 'username' | 'password'>) {
  const client = new Redis(options);
  onTestFinished(() => client.disconnect());
  return client;
}

describe('startRedis', () => {
  it('restarts from its last snapshot', async () => {
    const redis = await started(startRedis());
    await redis.admin.set('saved', 1);
    await redis.admin.save();
    await redis.admin.set('unsaved', 1);
    await redis.restart();
    expect(await redis.admin.mget('saved', 'unsaved')).toEqual(['1', null]);
  });

  it('answers nothing while it is frozen', async () => {
    const [redis, other] = await Promise.all([started(startRedis()), started(startRedis())]);
    redis.freeze();
    const reply = redis.admin.echo('frozen');
    expect(await Promise.race([reply, other.admin.echo('other')])).toBe('other');
    redis.thaw();
    expect(await reply).toBe('frozen');
  });

  it('serves a restricted user over TLS', async () => {
    const acl = { username: 'app', password: 'p@ss', rules: '~* &* +@all -keys' };
    const redis = await started(startRedis({ tls: true, password: 'admin', acl }));
    expect(redis.url).toBe(`rediss://app:p%40ss@127.0.0.1:${redis.port}`);
    await expect(connect(redis.options).keys('*')).rejects.toThrow('NOPERM');
    expect(await redis.admin.keys('*')).toEqual([]);
  });

  it('fails with what the server printed', async () => {
    await expect(startRedis({ args: ['--no-such', 'x'] })).rejects.toThrow('Bad directive');
  });

  it('is cleaned up when the process that started it is killed', async () => {
    const script = `
      const { startRedis } = await import('${new URL('./redis.ts', import.meta.url).href}');
      const { dir, port } = await startRedis();
      console.log(dir + ' ' + port + ' started');`;
    const args = ['--import', 'tsx', '--input-type=module', '-e', script];
    const owner = new ServerProcess(process.execPath, args);
    const [, dir, port] = await owner.printed(/(\S+) (\d+) started/);
    const client = connect({ host: '127.0.0.1', port: Number(port) }).on('error', () => {});
    await client.ping();
    await owner.kill();
    await expect.poll(() => client.status).not.toBe('ready');
    await expect.poll(() => existsSync(dir!)).toBe(false);
  });
});

describe('startProxy', () => {
  it('silences and cuts only the chosen connections', async () => {
    const redis = await started(startRedis());
    const proxy = await started(startProxy(redis.port));
    const address = { host: proxy.host, port: proxy.port };
    const [subscriber, client] = [connect(address), connect(address)];
    const heard: string[] = [];
    await subscriber.on('message', (_, message) => heard.push(message)).subscribe('news');

    proxy.silence({ match: subscribers });
    expect(await client.publish('news', 'held')).toBe(1);
    await client.ping();
    expect(heard).toEqual([]);
    proxy.heal();
    await expect.poll(() => heard).toEqual(['held']);

    proxy.cut(subscribers);
    expect(proxy.count()).toBe(1);
    await once(subscriber, 'reconnecting');
  });

  it('delays one direction', async () => {
    const redis = await started(startRedis());
    const proxy = await started(startProxy(redis.port));
    const client = connect({ host: proxy.host, port: proxy.port });
    await client.ping();
    proxy.delay(200, { direction: 'replies' });
    const start = performance.now();
    await client.ping();
    expect(performance.now() - start).toBeGreaterThan(190);
  });
});

it('startPostgres takes settings and keeps its data over a restart', async () => {
  const postgres = await started(startPostgres({ settings: { max_wal_senders: 3 } }));
  await postgres.admin.query(`CREATE TABLE kept AS SELECT current_setting('wal_level') AS level,
    current_setting('max_wal_senders') AS senders`);
  await postgres.restart();
  const { rows } = await postgres.admin.query('SELECT * FROM kept');
  expect(rows).toEqual([{ level: 'logical', senders: '3' }]);
});

it('startMariaDb takes settings and writes a row binlog', async () => {
  const mariadb = await started(startMariaDb({ settings: { binlog_row_image: 'MINIMAL' } }));
  const [rows] = await mariadb.admin.query(
    'SELECT @@log_bin AS logs, @@binlog_format AS format, @@binlog_row_image AS image',
  );
  expect(rows).toEqual([{ logs: 1, format: 'ROW', image: 'MINIMAL' }]);
});

it('startKafkaMock accepts a message', async () => {
  const { brokers } = await started(startKafkaMock());
  const producer = new Kafka({ brokers, logLevel: logLevel.NOTHING }).producer();
  await producer.connect();
  onTestFinished(() => producer.disconnect());
  const [receipt] = await producer.send({ topic: 'rows', messages: [{ value: 'hello' }] });
  expect(receipt).toMatchObject({ topicName: 'rows', errorCode: 0 });
});
