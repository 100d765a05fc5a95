import { BATCH_MEMORY_MS, type CounterBatch, type Counters } from '../features.js';
import type { Names } from './names.js';
import { READ_FIELD } from './read-field.js';
import { runnerOf, script } from './script.js';
import type { Server } from './server.js';

const ADD_COUNTS = script({
  name: 'addCounts',
  serves: 'write',
  keys: ['counts', 'lastBatch'],
  args: ['sequence', 'increments'],
  lua: `
  if tonumber(sequence) <= (tonumber(redis.call('GET', lastBatch)) or 0) then return end
  redis.call('SET', lastBatch, sequence, 'PX', ${BATCH_MEMORY_MS})
  for id, amount in string.gmatch(increments, '(%S+) (%S+)') do
    redis.call('HINCRBY', counts, id, amount)
  end`,
});

/** The counters of the Redis store: a hash for each shard, which never expires. */
export class RedisCounters implements Counters {
  private readonly run;

  constructor(
    server: Server,
    private readonly names: Names,
  ) {
    this.run = { add: runnerOf(server, ADD_COUNTS), read: runnerOf(server, READ_FIELD) };
  }

  async add(counter: string, shard: number, batch: CounterBatch): Promise<void> {
    const { of } = this.names;
    const address = `{${counter}:${shard}}`;
    await this.run.add(
      [of.counter + address, `${of.counterBatch}${address}:${batch.writer}`],
      [batch.sequence, [...batch.increments].flat().join(' ')],
    );
  }

  async read(counter: string, shard: number, id: string): Promise<number> {
    const count = await this.run.read([`${this.names.of.counter}{${counter}:${shard}}`], [id]);
    return Number((count as Buffer | null)?.toString() ?? 0);
  }
}
