import { join } from 'node:path';
import { createPool } from 'mysql2/promise';
import { freePort, HOST } from './ports.js';
import { ServerProcess, tempDir, unprivileged } from './process.js';

export type MariaDbServer = Awaited<ReturnType<typeof startMariaDb>>;

/**
 * Starts a MariaDB with an empty database `test` and a full row binlog, unless `settings` say
 * otherwise. A setting of `false` is left out: `{ log_bin: false }` turns the binlog off.
 */
export async function startMariaDb({
  settings = {},
}: { settings?: Record<string, string | number | false> } = {}) {
  const port = await freePort();
  const owner = unprivileged();
  const dir = tempDir('mariadb', owner);
  const run = { ...owner, cwd: dir.path };
  const base = [
    ...['--no-defaults', `--datadir=${join(dir.path, 'data')}`, `--tmpdir=${dir.path}`],
    ...['--innodb-log-file-size=8M', '--innodb-buffer-pool-size=16M'],
  ];
  const init = [...base, '--auth-root-authentication-method=normal', '--skip-test-db'];
  await new ServerProcess('mariadb-install-db', init, run).finished();

  const flags = Object.entries<string | number | false>({
    bind_address: HOST,
    port,
    socket: join(dir.path, 'socket'),
    server_id: 1,
    log_bin: 'binlog',
    binlog_format: 'ROW',
    binlog_row_image: 'FULL',
    innodb_flush_log_at_trx_commit: 2,
    character_set_server: 'utf8mb4',
    ...settings,
  }).flatMap(([name, value]) => (value === false ? [] : [`--${name}=${value}`]));
  const launch = async () => {
    const started = new ServerProcess('mariadbd', [...base, ...flags], run);
    await started.printed(/ready for connections/);
    return started;
  };
  let server = await launch();

  const options = { host: HOST, port, user: 'root', password: '' };
  const setup = createPool(options);
  await setup.query('CREATE DATABASE test');
  await setup.end();
  const admin = createPool({ ...options, database: 'test', multipleStatements: true });

  return {
    host: HOST,
    port,
    url: `mysql://root@${HOST}:${port}/test`,
    /** Options of `mysql2` for the same server and user as `url`. */
    options,
    /** A superuser's pool on the database `test`. */
    admin,
    /** A crash. */
    kill: () => server.kill(),
    /** Kills the server if it runs, and starts it on the same port and data. */
    async restart() {
      await server.kill();
      server = await launch();
    },
    async stop() {
      await server.kill();
      await Promise.allSettled([admin.end()]);
      await dir.remove();
    },
  };
}
