import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { freePort, HOST } from './ports.js';
import { ServerProcess, tempDir, until } from './process.js';

export interface RedisServerOptions {
  /** More arguments for redis-server, such as `['--maxmemory', '4mb']`. */
  args?: string[];
  /** The password of the default user. */
  password?: string;
  /** A restricted user for `url` and `options`. The admin client keeps every right. */
  acl?: { username: string; password: string; rules: string };
  /** Accepts TLS only, with a self-signed certificate that `options.tls` trusts. */
  tls?: boolean;
}

export type RedisServer = Awaited<ReturnType<typeof startRedis>>;

/** Starts a Redis that saves a snapshot only when it is told to. */
export async function startRedis({ args = [], password, acl, tls }: RedisServerOptions = {}) {
  const port = await freePort();
  const dir = tempDir('redis');
  const security = tls ? await selfSign(dir.path, port) : undefined;
  // Sentinels need a file that they can rewrite.
  const config = join(dir.path, 'redis.conf');
  writeFileSync(config, '');

  const launch = async () => {
    const started = new ServerProcess('redis-server', [
      ...[config, '--bind', HOST, '--dir', dir.path, '--save', ''],
      ...['--repl-diskless-sync-delay', '0'],
      ...(security?.args ?? ['--port', `${port}`]),
      ...(password ? ['--requirepass', password] : []),
      ...(acl ? ['--user', acl.username, 'on', `>${acl.password}`, ...acl.rules.split(' ')] : []),
      ...args,
    ]);
    await started.printed(/Ready to accept connections|Sentinel ID is/);
    return started;
  };
  let server = await launch();

  const address = { host: HOST, port, ...(security && { tls: { ca: security.ca } }) };
  const admin = new Redis({ ...address, password, retryStrategy: () => 25 });
  // Tests kill the server on purpose; a command that fails still rejects.
  admin.on('error', () => {});
  await admin.ping();

  const login = { username: acl?.username, password: acl?.password ?? password };
  const url = new URL(`${tls ? 'rediss' : 'redis'}://${HOST}:${port}`);
  url.username = encodeURIComponent(login.username ?? '');
  url.password = encodeURIComponent(login.password ?? '');

  return {
    host: HOST,
    port,
    url: url.href,
    /** ioredis options for the same connection as `url`. */
    options: { ...address, ...(login.password === undefined ? {} : login) },
    dir: dir.path,
    /** A client with every right, which reconnects after a restart. */
    admin,
    get pid() {
      return server.pid;
    },
    /** Connections stay open, and nothing is answered until `thaw()`. */
    freeze: () => server.signal('SIGSTOP'),
    thaw: () => server.signal('SIGCONT'),
    /** A crash: nothing is saved. */
    kill: () => server.kill(),
    /** Kills the server if it runs, and starts it on the same port from its last snapshot. */
    async restart() {
      await server.kill();
      server = await launch();
      await until('Redis answers again', () => admin.ping());
    },
    async stop() {
      admin.disconnect();
      await server.kill();
      await dir.remove();
    },
  };
}

async function selfSign(dir: string, port: number) {
  const [key, cert] = [join(dir, 'key.pem'), join(dir, 'cert.pem')];
  await new ServerProcess('openssl', [
    ...'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost'.split(' '),
    ...['-addext', `subjectAltName=IP:${HOST},DNS:localhost`, '-keyout', key, '-out', cert],
  ]).finished();
  return {
    ca: readFileSync(cert, 'utf8'),
    args: [
      ...['--port', '0', '--tls-port', `${port}`, '--tls-auth-clients', 'no'],
      ...['--tls-key-file', key, '--tls-cert-file', cert],
    ],
  };
}
