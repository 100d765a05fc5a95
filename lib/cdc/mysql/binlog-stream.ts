import { randomInt } from 'node:crypto';
import type { ConnectionOptions } from 'mysql2';
import type { ChangeBuffer } from '../sources/change-buffer.js';
import { type DriverSocket, feedFrom, loadPeer } from '../sources/connection.js';
import type { BinlogMark } from './binlog-flavour.js';
import { changesOf } from './binlog-rows.js';
import type { Cascade, MysqlTable } from './mysql-catalog.js';

/** What to install for this source. */
export const MYSQL_PACKAGES = '@vlasky/zongji mysql2';
const HEARTBEAT_NANOSECONDS = 5e9;
/** MariaDB's own types, which its binlog describes as plain bytes. */
const DISGUISED_TYPES = new Set(['uuid', 'inet4', 'inet6']);

/** The tables to read. */
export interface BinlogScope {
  /** Also the mapped tables that do not exist just now, as their rules spell them. */
  readonly names: readonly Cascade['parent'][];
  tables: readonly MysqlTable[];
  readonly cascades: readonly Cascade[];
}

/** An open binlog connection. */
export interface BinlogStream {
  /** Resolves when the server has accepted the request, and never otherwise. */
  readonly accepted: Promise<unknown>;
  /** The commit of the latest change that was added to the buffer. */
  mark: BinlogMark | undefined;
  stop(): void;
}

/** Reads the binlog into `buffer`, from its position, as a replica would. */
export async function openBinlog(
  options: ConnectionOptions,
  scope: BinlogScope,
  buffer: ChangeBuffer,
): Promise<BinlogStream> {
  const { default: ZongJi } = await loadPeer(import('@vlasky/zongji'), MYSQL_PACKAGES);
  const reader = new ZongJi(options);
  const stream: BinlogStream = {
    accepted: new Promise((resolve) => reader.once('binlog', resolve)),
    mark: undefined,
    stop: () => reader.stop(),
  };
  const markCommit = (bytesAhead: number): void => {
    const { filename = '', position = 0 } = reader.options;
    stream.mark = { file: filename, offset: position + bytesAhead, gtid: reader.lastGtid };
  };

  reader.on('error', buffer.fail);
  reader.on('ready', () => {
    const { connection } = reader;
    const period = `@master_heartbeat_period = ${HEARTBEAT_NANOSECONDS}`;
    connection?.query(`SET ${period}`, (error) => error && buffer.fail(error));
    feedFrom((connection as unknown as { stream: DriverSocket }).stream, buffer);
  });
  reader.on('binlog', (event) => {
    if ('rows' in event) {
      // During a transaction the reader's position stays at its start.
      markCommit(1);
      buffer.add(changesOf(event, scope.cascades), event.size, event.timestamp);
    } else if ('columnTypes' in event) {
      const { schemaName, tableName, tableMap, tableId } = event;
      const table = scope.tables.find((it) => it.schema === schemaName && it.name === tableName);
      for (const column of tableMap[tableId]?.columnSchemas ?? []) {
        const type = table?.columns[column.COLUMN_NAME] ?? '';
        if (DISGUISED_TYPES.has(type)) column.COLUMN_TYPE = type;
      }
    } else {
      if ('query' in event && event.query !== 'BEGIN' && event.query !== 'COMMIT') {
        markCommit(0);
        const { query: sql, schema, size, timestamp } = event;
        buffer.add([{ kind: 'statement', sql, schema }], size, timestamp);
      }
      buffer.position = reader.gtidSet ?? buffer.position;
    }
  });

  const includeSchema = new Map<string, string[]>();
  for (const { schema, name } of [
    ...scope.names,
    ...scope.tables,
    ...scope.cascades.map((key) => key.parent),
  ]) {
    includeSchema.set(schema, [...(includeSchema.get(schema) ?? []), name]);
  }
  reader.start({
    // The server disconnects a replica when another one arrives with the same id.
    serverId: randomInt(2 ** 30, 2 ** 32),
    gtidSet: buffer.position,
    includeSchema: Object.fromEntries(includeSchema),
  });
  return stream;
}
