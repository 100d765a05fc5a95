import pg from 'pg';
import { freePort, HOST } from './ports.js';
import { ServerProcess, tempDir, unprivileged } from './process.js';

export type PostgresServer = Awaited<ReturnType<typeof startPostgres>>;

/** Starts a PostgreSQL that is ready for logical replication, unless `settings` say otherwise. */
export async function startPostgres({
  settings = {},
}: { settings?: Record<string, string | number> } = {}) {
  const port = await freePort();
  const owner = unprivileged();
  const dir = tempDir('postgres', owner);
  // SIGQUIT, unlike SIGKILL, also ends the server's children and frees its shared memory.
  const run = { ...owner, cwd: dir.path, env: { LC_ALL: 'C' }, killSignal: 'SIGQUIT' as const };
  const init = ['-D', dir.path, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--no-sync'];
  await new ServerProcess('initdb', init, run).finished();

  const flags = Object.entries({
    listen_addresses: HOST,
    port,
    unix_socket_directories: '',
    fsync: 'off',
    shared_buffers: '16MB',
    wal_level: 'logical',
    ...settings,
  }).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
  const launch = async () => {
    const started = new ServerProcess('postgres', ['-D', dir.path, ...flags], run);
    await started.printed(/ready to accept connections/);
    return started;
  };
  let server = await launch();

  const options = {
    host: HOST,
    port,
    user: 'postgres',
    password: 'postgres',
    database: 'postgres',
  };
  const admin = new pg.Pool(options);
  // Tests kill the server on purpose; the pool then replaces its idle connections.
  admin.on('error', () => {});

  return {
    host: HOST,
    port,
    url: `postgres://postgres:postgres@${HOST}:${port}/postgres`,
    /** Options of `pg` for the same connection as `url`. */
    options,
    /** A superuser's pool. */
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
      void admin.end();
      await dir.remove();
    },
  };
}
