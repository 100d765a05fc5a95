import type { Connection } from 'mysql2/promise';
import type { FollowedTable } from '../sources/change-source.js';
import { unknownColumns } from '../sources/connection.js';
import { findCascades, findTables, nameOf, select, show } from './mysql-catalog.js';

/** The settings to change on the server. */
export async function settingProblems(db: Connection): Promise<(string | false)[]> {
  const settings = await show(db, 'SHOW GLOBAL VARIABLES');
  const needs = (name: string, wanted: string, why: string): string | false => {
    // Each flavour lacks some of the other's settings.
    const value = settings[name] ?? wanted;
    return value !== wanted && `Set ${name}=${wanted || "''"} (it is ${value}): ${why}.`;
  };
  const replicaLogging =
    'log_replica_updates' in settings ? 'log_replica_updates' : 'log_slave_updates';
  return [
    needs('log_bin', 'ON', 'there is no binlog to read'),
    needs('binlog_format', 'ROW', 'statements do not tell which rows changed'),
    needs('binlog_row_image', 'FULL', 'rules need every column of the old and the new row'),
    needs('gtid_mode', 'ON', 'GTIDs tell where to resume, and when a commit is visible'),
    needs('binlog_transaction_compression', 'OFF', 'compressed transactions cannot be read'),
    needs('binlog_row_value_options', '', 'partial JSON updates cannot be read'),
    settings.read_only === 'ON' &&
      needs(
        replicaLogging,
        'ON',
        'a replica otherwise leaves replicated changes out of its binlog',
      ),
  ];
}

/** What keeps the changes of these tables from reaching their rules. */
export async function tableProblems(
  db: Connection,
  followed: readonly FollowedTable[],
  allowCascades: boolean,
): Promise<string[]> {
  const tables = await findTables(
    db,
    followed.map(({ name }) => name),
  );
  const isLogged = await binlogFilter(db);
  const problems = followed.flatMap(({ name, columns }) => {
    const table = tables.find((found) => nameOf(found).toLowerCase() === name.toLowerCase());
    if (!table) return `There is no table ${name}, or the user needs GRANT SELECT ON ${name}.`;
    if (table.isView) return `${name} is a view. Give rules to the tables behind it.`;
    if (!isLogged(table.schema)) return `binlog_do_db or binlog_ignore_db leaves out ${name}.`;
    return unknownColumns(name, columns, Object.keys(table.columns));
  });
  const cascades = await findCascades(db, tables);
  if (allowCascades) return problems;
  return problems.concat(
    cascades.map(
      ({ constraint, parent, reaches }) =>
        `The foreign key ${constraint} cascades from ${nameOf(parent)} to ${reaches}, and the ` +
        `binlog hides the rows that it changes. Make it RESTRICT, or pass cascades: 'drop' to ` +
        `drop the caches of ${reaches} whenever it may have fired.`,
    ),
  );
}

async function binlogFilter(db: Connection): Promise<(schema: string) => boolean> {
  type Status = Record<'Binlog_Do_DB' | 'Binlog_Ignore_DB', string>;
  const [status] = await select<Status>(db, 'SHOW MASTER STATUS').catch((error: unknown) => {
    // MySQL 8.4 renamed the statement.
    if ((error as { code?: string }).code !== 'ER_PARSE_ERROR') throw error;
    return select<Status>(db, 'SHOW BINARY LOG STATUS');
  });
  return (schema) =>
    status?.Binlog_Do_DB
      ? status.Binlog_Do_DB.split(',').includes(schema)
      : !status?.Binlog_Ignore_DB.split(',').includes(schema);
}
