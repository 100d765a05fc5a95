import type { Client } from 'pg';
import { refuse } from '../cdc-setup.error.js';

/** A position in the write-ahead log, from text such as `16/B374D848`. */
export function parseLsn(text: string): bigint {
  const [high = '', low = ''] = text.split('/');
  return (BigInt(`0x${high}`) << 32n) | BigInt(`0x${low}`);
}

/** The reverse of {@link parseLsn}. */
export function formatLsn(lsn: bigint): string {
  return `${(lsn >> 32n).toString(16)}/${(lsn & 0xffffffffn).toString(16)}`.toUpperCase();
}

/** The server's record of how far the log has been read, which keeps it from removing the rest. */
export class ReplicationSlot {
  constructor(
    private readonly db: Client,
    readonly name: string,
  ) {}

  /** Where it will resume, or nothing if it is missing or the server has removed its log. */
  async position(): Promise<bigint | undefined> {
    const { rows } = await this.db.query<{
      lsn: string | null;
      isOurs: boolean | null;
      isLost: boolean;
    }>(
      `SELECT confirmed_flush_lsn AS lsn, wal_status = 'lost' AS "isLost",
         plugin = 'pgoutput' AND database = current_database() AS "isOurs"
       FROM pg_replication_slots WHERE slot_name = $1`,
      [this.name],
    );
    const [slot] = rows;
    refuse([
      !!slot && !slot.isOurs && `The slot ${this.name} serves something else. Pass another "slot".`,
    ]);
    return !slot?.lsn || slot.isLost ? undefined : parseLsn(slot.lsn);
  }

  /** Starts it afresh at the end of the log. The server first waits for running transactions. */
  async create(): Promise<bigint> {
    await this.drop();
    const { rows } = await this.db.query<{ lsn: string }>(
      "SELECT lsn FROM pg_create_logical_replication_slot($1, 'pgoutput')",
      [this.name],
    );
    return parseLsn((rows as [{ lsn: string }])[0].lsn);
  }

  async drop(): Promise<void> {
    await this.db.query(
      'SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1',
      [this.name],
    );
  }
}
