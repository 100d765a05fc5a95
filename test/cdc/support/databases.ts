import { mysqlBinlog, postgresWal } from 'nestjs-breakwater/cdc';
import { startMariaDb, startPostgres } from '../../support/servers/index.js';

/** The source that reads the database at this URL. */
export const sourceAt = (url: string) =>
  url.startsWith('mysql') ? mysqlBinlog(url) : postgresWal(url);

/** The two databases behind one face. Each has the table `test.items (id, price)`. */
export const databases = {
  async MariaDB() {
    const server = await startMariaDb();
    const sql = async (text: string) => (await server.admin.query(text))[0] as any[];
    return prepare(server, sql, (count) => `SELECT seq, 0 FROM seq_1_to_${count}`);
  },
  async PostgreSQL() {
    const server = await startPostgres();
    const sql = async (text: string) => (await server.admin.query(text)).rows;
    await sql('CREATE SCHEMA test');
    return prepare(server, sql, (count) => `SELECT generate_series(1, ${count}), 0`);
  },
};

export type Database = Awaited<ReturnType<typeof prepare>>;

async function prepare(
  server: { url: string; port: number; restart(): Promise<void>; stop(): Promise<void> },
  sql: (text: string) => Promise<any[]>,
  series: (count: number) => string,
) {
  await sql('CREATE TABLE test.items (id bigint PRIMARY KEY, price int)');
  return {
    ...server,
    sql,
    /** Adds the rows 1 to `count`, at a price of 0. */
    fill: (count: number) => sql(`INSERT INTO test.items ${series(count)}`),
  };
}
