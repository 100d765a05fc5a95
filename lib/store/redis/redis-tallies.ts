import {
  BATCH_MEMORY_MS,
  type Checkpoints,
  type CounterBatch,
  type Counters,
  type Rates,
} from '../features.js';
import type { Names } from './names.js';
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

const READ_FIELD = script({
  name: 'readField',
  serves: 'write',
  keys: ['hash'],
  args: ['field'],
  lua: `
  return redis.call('HGET', hash, field)`,
});

const RESERVE = script({
  name: 'reserveTurn',
  serves: 'read',
  keys: ['nextTurn'],
  args: ['gapMs', 'maxWaitMs'],
  lua: `
  local turn = math.max(tonumber(redis.call('GET', nextTurn)) or 0, now)
  if turn - now > tonumber(maxWaitMs) then return false end
  redis.call('SET', nextTurn, string.format('%.3f', turn + gapMs), 'PX', math.ceil(turn + gapMs - now) + 1)
  return math.floor(turn - now)`,
});

const SAVE_CHECKPOINT = script({
  name: 'saveCheckpoint',
  serves: 'write',
  keys: ['checkpoint'],
  args: ['text', 'token'],
  lua: `
  if tonumber(token) < (tonumber(redis.call('HGET', checkpoint, 'token')) or 0) then return false end
  redis.call('HSET', checkpoint, 'text', text, 'token', token)
  return true`,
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

/** The rate limits of the Redis store. */
export class RedisRates implements Rates {
  private readonly run;

  constructor(
    server: Server,
    private readonly names: Names,
  ) {
    this.run = runnerOf(server, RESERVE);
  }

  async reserve(cache: string, perSecond: number, maxWaitMs: number): Promise<number | undefined> {
    const waitMs = await this.run(
      [`${this.names.of.rate}{${cache}}`],
      [1000 / perSecond, maxWaitMs],
    );
    return (waitMs as number | null) ?? undefined;
  }
}

/** The checkpoints of the Redis store. An older one after a failover only repeats work. */
export class RedisCheckpoints implements Checkpoints {
  private readonly run;

  constructor(
    server: Server,
    private readonly names: Names,
  ) {
    this.run = { save: runnerOf(server, SAVE_CHECKPOINT), load: runnerOf(server, READ_FIELD) };
  }

  async load(name: string): Promise<string | undefined> {
    return ((await this.run.load([this.keyOf(name)], ['text'])) as Buffer | null)?.toString();
  }

  async save(name: string, text: string, fencingToken: number): Promise<boolean> {
    return (await this.run.save([this.keyOf(name)], [text, fencingToken])) === 1;
  }

  private keyOf(name: string): string {
    return `${this.names.of.checkpoint}{${encodeURIComponent(name)}}`;
  }
}
