import type { Client, ClientConfig } from 'pg';
import type { Pgoutput } from 'pg-logical-replication';
import type { Change, Row } from '../change.js';
import type { ChangeBuffer } from '../sources/change-buffer.js';
import { type DriverSocket, feedFrom, loadPeer } from '../sources/connection.js';
import { formatLsn, parseLsn } from './replication-slot.js';

/** What to install for this source. */
export const POSTGRES_PACKAGES = 'pg pg-logical-replication@2.5.0';

/** An open replication connection. */
export interface WalStream {
  /** Gives the ids of the transactions that began since the last call. */
  takeXids(): number[];
  /** Lets the server forget the log before `lsn`. With `ping` it also has to answer. */
  acknowledge(lsn: string, ping: boolean): Promise<unknown>;
  stop(): Promise<unknown>;
}

/** Reads a slot into `buffer`, whose position is an LSN. */
export async function openWal(
  config: ClientConfig,
  { slot, publication }: { slot: string; publication: string },
  buffer: ChangeBuffer,
): Promise<WalStream> {
  const { LogicalReplicationService, PgoutputPlugin } = await loadPeer(
    import('pg-logical-replication'),
    POSTGRES_PACKAGES,
  );
  let xids: number[] = [];
  /** The commit time of the transaction that is being read. */
  let committedAt: number | undefined;

  // The library's own flow control awaits each message in turn, which is too slow. Its plugin
  // is handed the socket and each message's bytes, so the work is done there.
  class Plugin extends PgoutputPlugin {
    override start(client: Client, slotName: string, lsn: string): Promise<unknown> {
      feedFrom(client.connection.stream as unknown as DriverSocket, buffer);
      return super.start(client, slotName, lsn);
    }

    override parse(bytes: Buffer): Pgoutput.Message {
      try {
        const message = super.parse(bytes);
        if (message.tag === 'begin') {
          xids.push(message.xid);
          committedAt = Number(message.commitTime) / 1000;
        } else if (message.tag === 'commit') {
          committedAt = undefined;
          buffer.position = message.commitEndLsn ?? buffer.position;
        } else buffer.add(changesOf(message), bytes.length, committedAt);
        return message;
      } catch (error) {
        buffer.add([{ kind: 'gap', problem: 'a change could not be decoded', error }]);
        return { tag: 'origin', originLsn: null, originName: '' };
      }
    }
  }

  // Any timeout but zero would acknowledge what has only been received.
  const service = new LogicalReplicationService(
    { ...config, query_timeout: undefined },
    { acknowledge: { auto: false, timeoutSeconds: 0 } },
  );
  service.on('error', buffer.fail);
  service.on('heartbeat', (lsn) => {
    // Without this, writes to other tables would make the server keep its log for ever.
    if (committedAt === undefined && parseLsn(lsn) > parseLsn(buffer.position))
      buffer.position = lsn;
  });
  const plugin = new Plugin({ protoVersion: 1, publicationNames: [publication] });
  service
    .subscribe(plugin, slot, buffer.position)
    .then(() => new Error('The server ended the replication stream'))
    .then(buffer.fail, buffer.fail);

  return {
    takeXids() {
      const taken = xids;
      xids = [];
      return taken;
    },
    // The library adds one, which would skip a commit that starts exactly at `lsn`.
    acknowledge: (lsn, ping) => service.acknowledge(formatLsn(parseLsn(lsn) - 1n), ping),
    stop: () => service.stop(),
  };
}

function changesOf(message: Pgoutput.Message): Change[] {
  const nameOf = ({ schema, name }: Pgoutput.MessageRelation): string => `${schema}.${name}`;
  if (message.tag === 'truncate') {
    return message.relations.map((relation) => ({ kind: 'table', table: nameOf(relation) }));
  }
  if (!('relation' in message)) return [];

  const table = nameOf(message.relation);
  if (message.tag === 'insert') return [{ kind: 'row', table, after: message.new }];
  const before = message.old ?? message.key;
  if (message.tag === 'delete') return [{ kind: 'row', table, before: before ?? {} }];

  // An update that keeps its replica identity has no old row; those columns at least are the same.
  const after: Row = message.new;
  const kept = (): Row =>
    Object.fromEntries(message.relation.keyColumns.map((it) => [it, after[it]]));
  return [{ kind: 'row', table, before: before ?? kept(), after }];
}
