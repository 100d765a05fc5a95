/** The kinds of key, and the letters that stand for them in Redis. */
export const KINDS = {
  value: 'v',
  lease: 'l',
  token: 't',
  fence: 'f',
  contest: 'p',
  version: 'm1',
  written: 'w',
  roster: 'roster1',
  intents: 'intents1',
  filter: 'bloom1',
  journal: 'journal1',
  queue: 'queue1',
  lock: 'lock',
  lockToken: 'locktoken1',
  counter: 'count1',
  counterBatch: 'batch1',
  rate: 'rate',
  checkpoint: 'checkpoint1',
  reports: 'reports1',
} as const;

/** The hash tag of the records that all instances share. */
export const BUS_ADDRESS = '{@bus}';

/**
 * The names of a prefix's keys and channels. A key is `prefix:kind:address`. A digit in a kind is
 * the version of that kind's format; a cached value carries its version in its first byte.
 */
export class Names {
  /** The start of the keys of each kind. */
  readonly of: Record<keyof typeof KINDS, string>;
  readonly invalidations: string;
  readonly wakeups: string;
  private readonly channels: string;

  /** Channels are common to all of a server's databases, so their names hold the number. */
  constructor(prefix: string, database: number) {
    const starts = Object.entries(KINDS).map(([kind, letter]) => [kind, `${prefix}:${letter}:`]);
    this.of = Object.fromEntries(starts) as Names['of'];
    this.channels = `${prefix}:bus1:${database}`;
    this.invalidations = `${this.channels}:invalidate`;
    this.wakeups = `${this.channels}:wake`;
  }

  acknowledgements(instance: string): string {
    return `${this.channels}:ack:${instance}`;
  }
}
