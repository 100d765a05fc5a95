import { hash } from 'node:crypto';
import type { Client, ClientConfig } from 'pg';
import * as v from 'valibot';
import { messageOf } from '../../message-of.js';
import { options } from '../../nest/options/fields.js';
import { CdcSetupError } from '../cdc-setup.error.js';
import type { Change } from '../change.js';
import { parseOptions } from '../parse-options.js';
import { ChangeBuffer } from '../sources/change-buffer.js';
import type { ChangeBatch, ChangeSource, ReadRequest } from '../sources/change-source.js';
import {
  addressOf,
  CONNECT_TIMEOUT_MS,
  databaseEntries,
  type DatabaseOptions,
  loadPeer,
  SILENCE_MS,
  textSchema,
  untilVisible,
} from '../sources/connection.js';
import { areVisible } from './postgres-catalog.js';
import { checkPostgres } from './postgres-checks.js';
import { publishTables, reshaped, type Shapes } from './publication.js';
import { formatLsn, parseLsn, ReplicationSlot } from './replication-slot.js';
import { openWal, POSTGRES_PACKAGES } from './wal-stream.js';

/** Options of {@link postgresWal}. */
export interface PostgresWalOptions extends DatabaseOptions {
  /** The replication slot, created if it is missing. The default is made from the cache's prefix. */
  slot?: string;
  /** The publication, created or extended if it lacks a mapped table. The default is `breakwater`. */
  publication?: string;
}

// The library writes both names into its command as they are.
const plainName = v.pipe(
  textSchema,
  v.toLowerCase(),
  v.regex(/^[a-z0-9_]{1,63}$/, 'must be up to 63 letters, digits and underscores'),
);
const optionsSchema = options({
  ...databaseEntries,
  slot: v.optional(plainName),
  publication: v.optional(plainName, 'breakwater'),
});

/** The log holds no DDL, so the catalog is compared this often. */
const CATALOG_INTERVAL_MS = 2000;
const UNDEFINED_OBJECT = '42704';
/** A wrong user, password or database, or a missing privilege. */
const SETUP_ERRORS = /^(28...|3D000|42501)$/;

interface Position {
  lsn: string;
  /** The shape of each table when the log had been read this far. */
  shapes: Shapes;
}

/**
 * Follows PostgreSQL's write-ahead log through logical replication. Needs the packages `pg` and
 * `pg-logical-replication`.
 */
export function postgresWal(given: PostgresWalOptions | string): ChangeSource {
  const input = typeof given === 'string' ? { url: given } : given;
  const parsed = parseOptions('postgresWal', optionsSchema, input);
  const { url, driver, slot: slotName, publication, ...parts } = parsed;
  const config: ClientConfig = {
    application_name: 'breakwater',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: SILENCE_MS,
    connectionString: url,
    ...parts,
    ...driver,
  };
  const connect = async (extra?: object): Promise<Client> => {
    const { default: pg } = await loadPeer(import('pg'), POSTGRES_PACKAGES);
    // A connection that breaks while idle fails its next query.
    const db = new pg.Client({ ...config, ...extra }).on('error', () => undefined);
    await db.connect();
    return db;
  };

  async function* follow(
    db: Client,
    slot: ReplicationSlot,
    request: ReadRequest,
  ): AsyncGenerator<ChangeBatch> {
    const saved = request.position ? (JSON.parse(request.position) as Position) : undefined;
    let catalog = await publishTables(db, request.tables, publication);
    let inspectedAt = performance.now();
    let start = await slot.position();
    // The slot is acknowledged only after the position is saved, so it is never ahead of it.
    const canResume = saved !== undefined && start !== undefined && start <= parseLsn(saved.lsn);
    if (!canResume || start === undefined) {
      // Should this reader die before the drop, the next one must not trust the new slot.
      yield { changes: [], position: undefined, preliminary: true };
      start = await slot.create();
    }
    const problem = saved && `the replication slot ${slot.name} was lost, or read by someone else`;
    yield {
      changes: canResume ? reshaped(saved.shapes, catalog.shapes) : [{ kind: 'gap', problem }],
      position: JSON.stringify({ lsn: formatLsn(start), shapes: catalog.shapes }),
      preliminary: true,
    };

    const buffer = new ChangeBuffer(formatLsn(start), request.signal);
    const stream = await openWal(config, { slot: slot.name, publication }, buffer);
    try {
      while (true) {
        const { changes, position: lsn, committedAt } = await buffer.take();
        const xids = stream.takeXids();
        if (xids.length > 0) await untilVisible(() => areVisible(db, xids), buffer);

        const isDue = performance.now() - inspectedAt >= CATALOG_INTERVAL_MS;
        let altered: Change[] = [];
        if (isDue) {
          const former = catalog.shapes;
          catalog = await publishTables(db, request.tables, publication);
          inspectedAt = performance.now();
          altered = [...reshaped(former, catalog.shapes), ...catalog.gaps];
        }
        const position = JSON.stringify({ lsn, shapes: catalog.shapes });
        yield { changes: changes.concat(altered), position, committedAt };
        await stream.acknowledge(lsn, isDue);
      }
    } finally {
      await stream.stop();
    }
  }

  return {
    id: `postgres://${addressOf(parsed)}`,

    async check(tables) {
      let db: Client | undefined;
      try {
        db = await connect();
        await checkPostgres(db, tables, publication);
        await loadPeer(import('pg-logical-replication'), POSTGRES_PACKAGES);
        // Hosted servers grant replication in ways of their own, so only trying it tells.
        await (await connect({ replication: 'database' })).end();
      } catch (error) {
        if (!SETUP_ERRORS.test(codeOf(error))) throw error;
        const advice =
          'The user needs its password, a line in pg_hba.conf, and ALTER ROLE ... REPLICATION.';
        throw new CdcSetupError([`${messageOf(error)}. ${advice}`]);
      } finally {
        await db?.end();
      }
    },

    async *read(request) {
      const db = await connect();
      // Ending the connection also interrupts a query, such as one that waits to create the slot.
      const end = (): void => void db.end();
      request.signal.addEventListener('abort', end);
      const slot = new ReplicationSlot(db, slotName ?? defaultSlot(request.prefix, db.database));
      try {
        request.signal.throwIfAborted();
        yield* follow(db, slot, request);
      } catch (error) {
        // A slot cannot be read past a time at which its publication did not exist.
        if (codeOf(error) === UNDEFINED_OBJECT) await slot.drop();
        throw error;
      } finally {
        request.signal.removeEventListener('abort', end);
        end();
      }
    },
  };
}

/** Slot names are shared by all the databases of a server. */
function defaultSlot(prefix: string, database = ''): string {
  const readable = prefix.toLowerCase().replace(/\W/g, '_').slice(0, 40);
  return `breakwater_${readable}_${hash('sha1', `${prefix}/${database}`).slice(0, 8)}`;
}

function codeOf(error: unknown): string {
  return String((error as { code?: unknown }).code);
}
