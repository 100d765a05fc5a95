import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { CdcSetupError } from '../cdc-setup.error.js';
import type { ChangeBuffer, Flow } from './change-buffer.js';

/** The longest wait for a connection to open. */
export const CONNECT_TIMEOUT_MS = 10_000;
/** A server that sends nothing for this long, not even a heartbeat, is taken for dead. */
export const SILENCE_MS = 60_000;

/** How to reach a database. */
export interface DatabaseOptions {
  /** A connection string, in place of the separate parts. */
  url?: string;
  host?: string;
  port?: number | string;
  user?: string;
  password?: string;
  database?: string;
  /** The driver's TLS options. */
  ssl?: boolean | object;
  /** Any further options of the driver. */
  driver?: object;
}

/** Text that is not blank. Its messages never repeat the input, which may hold a password. */
export const textSchema = v.pipe(v.string('must be text'), v.trim(), v.nonEmpty('is empty'));

/** A bare `/`, `?` or `#` in a password ends the authority, and the rest would be shown as the address. */
function hasWholeCredentials(url: string): boolean {
  const { pathname, search } = new URL(url);
  return !url.includes('#') && !(pathname + search).includes('@');
}

const urlSchema = v.pipe(
  textSchema,
  v.url('is not a URL'),
  v.check(hasWholeCredentials, 'has a stray "@" or "#": percent-encode the password'),
);

/** The checks of {@link DatabaseOptions}. */
export const databaseEntries = {
  // Present but undefined is an unset variable, and would silently mean the local server.
  url: v.exactOptional(urlSchema),
  host: v.optional(textSchema),
  port: v.optional(
    v.pipe(v.union([v.number(), v.string()]), v.toNumber(), v.minValue(1), v.maxValue(65_535)),
  ),
  user: v.optional(textSchema),
  password: v.optional(v.string('must be text')),
  database: v.optional(textSchema),
  ssl: v.optional(v.union([v.boolean(), v.looseObject({})], 'must be a boolean or an object')),
  driver: v.optional(v.looseObject({}, 'must be an object')),
};

/** Host, port and database, without credentials. */
export function addressOf({ url, host = 'localhost', port, database }: DatabaseOptions): string {
  if (url === undefined) return `${host}${port ? `:${port}` : ''}/${database ?? ''}`;
  const parsed = new URL(url);
  return parsed.host + parsed.pathname;
}

/** Awaits the import of an optional peer, and says what to install if it is missing. */
export async function loadPeer<T>(imported: Promise<T>, packages: string): Promise<T> {
  try {
    return await imported;
  } catch (cause) {
    throw new CdcSetupError([`This source needs more packages: npm install ${packages}`], {
      cause,
    });
  }
}

/** A driver's TCP or TLS socket, which its own types hide. */
export interface DriverSocket extends Flow {
  setTimeout(ms: number, onSilence: () => void): void;
}

/** A connection is taken for dead. That says nothing against the position it was reading from. */
export class SilenceError extends Error {
  constructor() {
    super(`Nothing was read from the database for ${SILENCE_MS / 1000} s`);
  }
}

/** Lets the buffer pause the socket, and fails it when the socket goes silent. */
export function feedFrom(socket: DriverSocket, buffer: ChangeBuffer): void {
  buffer.flow = socket;
  socket.setTimeout(SILENCE_MS, () => buffer.fail(new SilenceError()));
}

/**
 * Waits until other sessions can see the commits read so far. A database logs a commit first and
 * shows it afterwards, much later if it waits for a standby. An invalidation sent in between
 * would let a reader cache the old row again.
 */
export async function untilVisible(
  isVisible: () => Promise<boolean>,
  buffer: ChangeBuffer,
): Promise<void> {
  for (let pause = 1; !(await isVisible()); pause = Math.min(pause * 2, 100)) {
    await sleep(pause);
    buffer.throwIfEnded();
  }
}

/** The problems of rules that read columns which the log does not carry. */
export function unknownColumns(
  table: string,
  read: readonly string[],
  logged: readonly string[],
): string[] {
  return read
    .filter((column) => !logged.includes(column))
    .map(
      (column) => `A rule of ${table} reads "${column}", but its rows have ${logged.join(', ')}.`,
    );
}
