import type { Redis } from 'ioredis';
import { within } from '../store/redis/deadline.js';
import { parseInfo } from '../store/redis/info.js';

/** The longest that the program waits for Redis to connect, or to answer. */
export const TIMEOUT_MS = 5000;

const KEYS_PER_SCAN = 1000;

/** Whether Redis answered with an error, as it does for a command that is denied or renamed. */
export function isRefusal(error: unknown): error is Error {
  return error instanceof Error && error.name === 'ReplyError';
}

/** A `SCAN` pattern for the keys that begin with a text. */
export function startingWith(text: string): string {
  return `${text.replace(/[\\*?[\]]/g, '\\$&')}*`;
}

/** One Redis server, for the commands that are about a server rather than a key. */
export class RedisNode {
  constructor(private readonly connection: Redis) {}

  get address(): string {
    const { host, port, path, sentinels, name } = this.connection.options;
    return (sentinels ? name : path) ?? `${host ?? ''}:${port ?? ''}`;
  }

  /** Sends a command through `send`, and waits a bounded time for its reply. */
  ask<Reply>(send: (connection: Redis) => Promise<Reply>): Promise<Reply> {
    return within(TIMEOUT_MS, send(this.connection));
  }

  async info(section: string): Promise<ReturnType<typeof parseInfo>> {
    return parseInfo(await this.ask((redis) => redis.info(section)));
  }

  /** The value of a setting that is a number. */
  async setting(name: string): Promise<number> {
    const [, value] = await this.ask((redis) => redis.config('GET', name));
    return Number(value);
  }

  async isInCluster(): Promise<boolean> {
    try {
      return (await this.info('cluster')).cluster_enabled === '1';
    } catch (error) {
      if (isRefusal(error)) return false;
      throw error;
    }
  }

  /** The keys that match, a page at a time, with how many keys have been passed in all, roughly. */
  async *scan(pattern: string): AsyncGenerator<{ keys: string[]; passed: number }> {
    let [cursor, passed] = ['0', 0];
    do {
      const from = cursor;
      const page = await this.ask((redis) =>
        redis.scan(from, 'MATCH', pattern, 'COUNT', KEYS_PER_SCAN),
      );
      cursor = page[0];
      yield { keys: page[1], passed: (passed += KEYS_PER_SCAN) };
    } while (cursor !== '0');
  }
}
