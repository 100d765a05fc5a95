import type { Connection } from 'mysql2/promise';
import { select, show } from './mysql-catalog.js';

/** A point in the binlog that a commit has reached or passed. */
export interface BinlogMark {
  readonly file: string;
  readonly offset: number;
  readonly gtid: string | undefined;
}

/** Where MySQL and MariaDB differ: how they tell which commits other sessions can see. */
export interface BinlogFlavour {
  /** The GTIDs of every commit that is visible now. */
  visiblePosition(): Promise<string>;
  isVisible(mark: BinlogMark): Promise<boolean>;
}

/** Asks the server which one it is. */
export async function flavourOf(db: Connection): Promise<BinlogFlavour> {
  const value = async (sql: string, ...values: unknown[]): Promise<unknown> =>
    (await select<{ value: unknown }>(db, `SELECT ${sql} AS value`, values))[0]?.value;

  if (!/mariadb/i.test(String(await value('VERSION()')))) {
    return {
      visiblePosition: async () => String(await value('@@GLOBAL.gtid_executed')).replace(/\s/g, ''),
      isVisible: async ({ gtid = '' }) =>
        Number(await value('GTID_SUBSET(?, @@GLOBAL.gtid_executed)', gtid)) === 1,
    };
  }

  const lastCommit = async (): Promise<{ file: string; offset: number }> => {
    const status = await show(db, "SHOW STATUS LIKE 'binlog_snapshot_%'");
    return {
      file: status.binlog_snapshot_file ?? '',
      offset: Number(status.binlog_snapshot_position),
    };
  };
  const sequenceOf = (file: string): number => Number(file.slice(file.lastIndexOf('.') + 1));
  return {
    async visiblePosition() {
      const { file, offset } = await lastCommit();
      const position = await value('BINLOG_GTID_POS(?, ?)', file, offset);
      if (typeof position !== 'string') throw new Error('The server has no binlog position');
      return position;
    },
    async isVisible(mark) {
      const { file, offset } = await lastCommit();
      return file === mark.file ? offset >= mark.offset : sequenceOf(file) > sequenceOf(mark.file);
    },
  };
}
