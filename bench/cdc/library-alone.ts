import ZongJi from '@vlasky/zongji';
import { LogicalReplicationService, type Pgoutput, PgoutputPlugin } from 'pg-logical-replication';
import type { Database } from '../../test/cdc/support/databases.js';

/** Starts reading, calls `onRows` with each count of changed rows, and gives a way to stop. */
export type Reader = (onRows: (count: number) => void) => () => unknown;

/** Notes where the log ends now, for a library that only decodes rows to read on from there. */
export async function libraryAlone(db: Database): Promise<Reader> {
  if (db.url.startsWith('mysql')) {
    const [{ gtidSet }] = (await db.sql('SELECT @@gtid_binlog_pos AS gtidSet')) as [
      { gtidSet: string },
    ];
    return (onRows) => {
      const reader = new ZongJi(db.url);
      reader.on('binlog', (event) => {
        if ('rows' in event) onRows(event.rows.length);
      });
      reader.start({ serverId: 2, gtidSet, includeSchema: { test: ['items'] } });
      return () => reader.stop();
    };
  }

  await db.sql('CREATE PUBLICATION alone FOR TABLE test.items');
  await db.sql("SELECT pg_create_logical_replication_slot('alone', 'pgoutput')");
  return (onRows) => {
    const service = new LogicalReplicationService(
      { connectionString: db.url },
      { acknowledge: { auto: false, timeoutSeconds: 0 } },
    );
    service.on('data', (_lsn, message: Pgoutput.Message) => {
      if (message.tag === 'update') onRows(1);
    });
    void service.subscribe(
      new PgoutputPlugin({ protoVersion: 1, publicationNames: ['alone'] }),
      'alone',
    );
    return () => service.stop();
  };
}
