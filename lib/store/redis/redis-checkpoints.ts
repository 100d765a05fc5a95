import type { Checkpoints } from '../features.js';
import type { Names } from './names.js';
import { READ_FIELD } from './read-field.js';
import { runnerOf, script } from './script.js';
import type { Server } from './server.js';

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
