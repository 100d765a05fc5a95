import type { Claim, ClaimRequest, Entries } from '../entries.js';
import { Batcher } from './batcher.js';
import { CLAIM, CLAIM_REFUSALS, FILL, IS_LEASED, PROLONG, RENEW_LEASE } from './entries.lua.js';
import { LINEAGE_LENGTH } from './link.js';
import type { Names } from './names.js';
import { runnerOf } from './script.js';
import type { Server } from './server.js';

const KEYS_PER_MGET = 16;

/** The entries of the Redis store. */
export class RedisEntries implements Entries {
  private readonly reads: Batcher<string, Buffer | undefined>;
  private readonly run;

  constructor(
    private readonly server: Server,
    private readonly names: Names,
  ) {
    this.reads = new Batcher(KEYS_PER_MGET, (slot, keys) =>
      server.send(slot, server.timeouts.readMs, async ({ lineage }) => {
        const values = await server.client.mgetBuffer(keys);
        return values.map((value) => (value ? recordOf(value, lineage) : undefined));
      }),
    );
    this.run = {
      claim: runnerOf(server, CLAIM),
      renew: runnerOf(server, RENEW_LEASE),
      fill: runnerOf(server, FILL),
      prolong: runnerOf(server, PROLONG),
      isLeased: runnerOf(server, IS_LEASED),
    };
  }

  read(entry: string): Promise<Buffer | undefined> {
    const key = this.names.of.value + entry;
    return this.reads.add(this.server.topology.slotOf(key), key);
  }

  async claim({ entry, guard, stamp, seen, leaseMs }: ClaimRequest): Promise<Claim> {
    const { value, lease, fence } = this.names.of;
    // No fence has an entry's address, so an entry without a guard of its own is never fenced here.
    const reply = (await this.run.claim(
      [value + entry, lease + entry, fence + (guard ?? entry)],
      [stamp, seen.length === 0 ? '' : seen, leaseMs],
    )) as number | Buffer | [Buffer];
    if (typeof reply === 'number') {
      return { status: reply === CLAIM_REFUSALS.fenced ? 'fenced' : 'leased' };
    }
    return Array.isArray(reply)
      ? { status: 'filled', record: reply[0].subarray(LINEAGE_LENGTH) }
      : { status: 'granted', lease: reply.toString('latin1') };
  }

  async renew(entry: string, lease: string, leaseMs: number): Promise<void> {
    await this.run.renew([this.names.of.lease + entry], [lease, leaseMs]);
  }

  async fill(entry: string, id: string, record: Buffer | '', lifeMs: number): Promise<boolean> {
    const { of, wakeups } = this.names;
    const keys = [of.value + entry, of.lease + entry] as const;
    return (await this.run.fill(keys, [id, record, lifeMs, wakeups, entry])) === 1;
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
}

/** Stands for a value of another lineage, or a foreign one: unusable, and unlike any record. */
const UNUSABLE = Buffer.alloc(0);

function recordOf(value: Buffer, lineage: string): Buffer {
  for (let i = 0; i < LINEAGE_LENGTH; i++) if (value[i] !== lineage.charCodeAt(i)) return UNUSABLE;
  return value.subarray(LINEAGE_LENGTH);
}
