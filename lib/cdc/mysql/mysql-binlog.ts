import { isDeepStrictEqual } from 'node:util';
import type { Connection, ConnectionOptions } from 'mysql2/promise';
import * as v from 'valibot';
import { messageOf } from '../../message-of.js';
import { options } from '../../nest/options/fields.js';
import { CdcSetupError, refuse } from '../cdc-setup.error.js';
import type { Change, Gap } from '../change.js';
import { parseOptions } from '../parse-options.js';
import { tablesTouchedBy } from '../rules/statement.js';
import { ChangeBuffer } from '../sources/change-buffer.js';
import type {
  ChangeBatch,
  ChangeSource,
  FollowedTable,
  ReadRequest,
} from '../sources/change-source.js';
import {
  addressOf,
  CONNECT_TIMEOUT_MS,
  databaseEntries,
  type DatabaseOptions,
  loadPeer,
  SilenceError,
  untilVisible,
} from '../sources/connection.js';
import { flavourOf } from './binlog-flavour.js';
import { type BinlogScope, MYSQL_PACKAGES, openBinlog } from './binlog-stream.js';
import { findCascades, findTables, nameOf } from './mysql-catalog.js';
import { settingProblems, tableProblems } from './mysql-checks.js';

/** Options of {@link mysqlBinlog}. */
export interface MysqlBinlogOptions extends DatabaseOptions {
  /**
   * The binlog hides the rows that a cascading foreign key changes, so by default such a key stops
   * start-up. With `'drop'`, the caches of the table that it reaches are dropped whole instead.
   */
  cascades?: 'refuse' | 'drop';
}

const optionsSchema = options({
  ...databaseEntries,
  cascades: v.optional(v.picklist(['refuse', 'drop'], "must be 'refuse' or 'drop'"), 'refuse'),
});

/** The server cannot send its binlog from the position that was asked for. */
const ER_FATAL_ERROR_READING_BINLOG = 1236;

/** Follows the binlog of MySQL or MariaDB. Needs the packages `@vlasky/zongji` and `mysql2`. */
export function mysqlBinlog(given: MysqlBinlogOptions | string): ChangeSource {
  const input = typeof given === 'string' ? { url: given } : given;
  const parsed = parseOptions('mysqlBinlog', optionsSchema, input);
  const { url, ssl, driver, cascades, ...parts } = parsed;
  const connection: ConnectionOptions = {
    connectTimeout: CONNECT_TIMEOUT_MS,
    ...parts,
    uri: url,
    ssl: ssl === true ? {} : ssl || undefined,
    ...driver,
  };
  const connect = async (): Promise<Connection> => {
    const mysql = await loadPeer(import('mysql2/promise'), MYSQL_PACKAGES);
    // A connection that breaks while idle fails its next query.
    return (await mysql.createConnection(connection)).on('error', () => undefined);
  };

  async function check(tables: readonly FollowedTable[]): Promise<void> {
    const db = await connect();
    try {
      const problems = await settingProblems(db);
      refuse([...problems, ...(await tableProblems(db, tables, cascades === 'drop'))]);
      await tryReplication(connection, await (await flavourOf(db)).visiblePosition());
    } finally {
      db.destroy();
    }
  }

  /** Reads from the saved position or, after a gap, from now. */
  async function* follow(request: ReadRequest, gap: Gap): AsyncGenerator<ChangeBatch> {
    const db = await connect();
    let stop: (() => void) | undefined;
    try {
      const flavour = await flavourOf(db);
      const position = request.position ?? (await flavour.visiblePosition());
      if (request.position === undefined) yield { changes: [gap], position, preliminary: true };

      const scope = await scopeOf(db, request.tables);
      const buffer = new ChangeBuffer(position, request.signal);
      const stream = await openBinlog(connection, scope, buffer);
      stop = () => stream.stop();
      while (true) {
        const batch = await buffer.take();
        const { mark } = stream;
        if (batch.changes.length > 0 && mark)
          await untilVisible(() => flavour.isVisible(mark), buffer);
        if (mayAlter(batch.changes, scope)) update(scope, await scopeOf(db, request.tables));
        yield batch;
      }
    } finally {
      stop?.();
      db.destroy();
    }
  }

  return {
    id: `mysql://${addressOf(parsed)}`,
    check: (tables) => check(tables).catch(explainDenial),
    async *read(request) {
      try {
        yield* follow(request, { kind: 'gap' });
      } catch (error) {
        if (request.signal.aborted || isWorthRetrying(error)) throw error;
        const problem = 'the binlog cannot be read on from the saved position';
        yield* follow({ ...request, position: undefined }, { kind: 'gap', problem, error });
      }
    },
  };
}

async function scopeOf(db: Connection, followed: readonly FollowedTable[]): Promise<BinlogScope> {
  const tables = await findTables(
    db,
    followed.map(({ name }) => name),
  );
  const names = followed.map((table) => {
    const [schema = '', name = ''] = table.name.split('.');
    return { schema, name };
  });
  return { names, tables, cascades: await findCascades(db, tables) };
}

function mayAlter(changes: readonly Change[], { names, cascades }: BinlogScope): boolean {
  const watched = [...names, ...cascades.map(({ parent }) => parent)];
  const tables = watched.map((table) => nameOf(table).toLowerCase());
  return changes.some((it) => it.kind === 'statement' && tablesTouchedBy(it, tables).length > 0);
}

/** An open stream can take new column types, but has already skipped the rows of other tables. */
function update(scope: BinlogScope, current: BinlogScope): void {
  if (!isDeepStrictEqual(scope.cascades, current.cascades)) {
    throw new Error('the foreign keys that cascade to a mapped table have changed');
  }
  const known = [...scope.names, ...scope.tables].map(nameOf);
  if (current.tables.some((table) => !known.includes(nameOf(table)))) {
    throw new Error('a mapped table was created under a new spelling');
  }
  scope.tables = current.tables;
}

/** Grants can come through roles, so only a request for the binlog shows whether it is allowed. */
async function tryReplication(connection: ConnectionOptions, position: string): Promise<void> {
  const buffer = new ChangeBuffer(position, new AbortController().signal);
  const stream = await openBinlog(connection, { names: [], tables: [], cascades: [] }, buffer);
  try {
    await Promise.race([stream.accepted, buffer.take()]);
  } finally {
    stream.stop();
    buffer.fail(new Error('The trial is over'));
  }
}

/** A broken connection is worth another try. A purged or undecodable event would fail for ever. */
function isWorthRetrying(error: unknown): boolean {
  const { errno, fatal, code } = error as { errno?: number; fatal?: boolean; code?: string };
  if (errno !== undefined) return errno !== ER_FATAL_ERROR_READING_BINLOG;
  return error instanceof SilenceError || fatal === true || code === 'PROTOCOL_SEQUENCE_TIMEOUT';
}

function explainDenial(error: unknown): never {
  if (!(error as { code?: string }).code?.endsWith('ACCESS_DENIED_ERROR')) throw error;
  const advice =
    'The user needs its password, and GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.*';
  throw new CdcSetupError([
    `${messageOf(error)}. ${advice}, and SELECT on the mapped tables and their parents.`,
  ]);
}
