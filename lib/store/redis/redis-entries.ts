import type { Claim, ClaimRequest, Entries } from '../entries.js';
import { Batcher } from './batcher.js';
import { CLAIM, CLAIM_REFUSALS, FILL, IS_LEASED, PROLONG, RENEW_LEASE } from './entries.lua.js';
import { LINEAGE_LENGTH } from './link.js';
import type { Names } from './names.js';
import { runnerOf } from './script.js';
import type { Server } from './server.js';

const KEYS_PER_MGET = 32;

/** The entries of the Redis store. */
export class RedisEntries implements Entries {
  private readonly reads: Batcher<string, Buffer | undefined>;
  private readonly run;

  constructor(
    private readonly server: Server,
    private readonly names: Names,
  ) {
    this.reads = new Batcher(
      server,
      KEYS_PER_MGET,
      server.timeouts.readMs,
      (keys, { lineage }) => ({
        replies: server.client
          .mgetBuffer(keys)
          .then((values) => values.map((value) => (value ? recordOf(value, lineage) : undefined))),
      }),
    );
    this.run = {
      claim: runnerOf(server, CLAIM, claimOf, (key, minted) =>
        this.giveBack(key.slice(names.of.value.length), minted),
      ),
      renew: runnerOf(server, RENEW_LEASE),
      fill: runnerOf(server, FILL, (reply) => reply === 1),
      prolong: runnerOf(server, PROLONG),
      isLeased: runnerOf(server, IS_LEASED),
    };
  }

  read(entry: string): Promise<Buffer | undefined> {
    const key = this.names.of.value + entry;
    return this.reads.add(this.server.topology.slotOf(key), key);
  }

  claim({ entry, guard, stamp, seen, leaseMs }: ClaimRequest): Promise<Claim> {
    const { value, lease, fence } = this.names.of;
    // No fence has an entry's address, so an entry without a guard of its own is never fenced here.
    const keys = [value + entry, lease + entry, fence + (guard ?? entry)] as const;
    return this.run.claim(keys, [stamp, seen.length === 0 ? '' : seen, leaseMs]);
  }

  async renew(entry: string, lease: string, leaseMs: number): Promise<void> {
    await this.run.renew([this.names.of.lease + entry], [lease, leaseMs]);
  }

  fill(entry: string, id: string, record: Buffer | '', lifeMs: number): Promise<boolean> {
    return this.endLease(entry, id, record, lifeMs).catch((error: unknown) => {
      this.giveBack(entry, id);
      throw error;
    });
  }

  async release(entry: string, lease: string): Promise<void> {
    await this.fill(entry, lease, '', 0);
  }

  async prolong(entry: string, lifeMs: number): Promise<void> {
    await this.run.prolong([this.names.of.value + entry], [lifeMs]);
  }

  async isLeased(entry: string): Promise<boolean> {
    return (await this.run.isLeased([this.names.of.lease + entry], [])) === 1;
  }

  private endLease(
    entry: string,
    id: string,
    record: Buffer | '',
    lifeMs: number,
  ): Promise<boolean> {
    const { of, wakeups } = this.names;
    return this.run.fill(
      [of.value + entry, of.lease + entry],
      [id, record, lifeMs, wakeups, entry],
    );
  }

  /** Readers everywhere would wait out a lease that an outage has left without a loader. */
  private giveBack(entry: string, idStart: string): void {
    const { server, names } = this;
    server
      .recovery(server.topology.slotOf(names.of.value + entry))
      .then(() => this.endLease(entry, idStart, '', 0))
      .catch(() => undefined);
  }
}

function claimOf(reply: unknown): Claim {
  if (typeof reply === 'number')
    return { status: reply === CLAIM_REFUSALS.fenced ? 'fenced' : 'leased' };
  return Array.isArray(reply)
    ? { status: 'filled', record: (reply[0] as Buffer).subarray(LINEAGE_LENGTH) }
    : { status: 'granted', lease: (reply as Buffer).toString('latin1') };
}

/** Stands for a value of another lineage, or a foreign one: unusable, and unlike any record. */
const UNUSABLE = Buffer.alloc(0);

function recordOf(value: Buffer, lineage: string): Buffer {
  for (let i = 0; i < LINEAGE_LENGTH; i++) if (value[i] !== lineage.charCodeAt(i)) return UNUSABLE;
  return value.subarray(LINEAGE_LENGTH);
}
