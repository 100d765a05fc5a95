import type { Rates } from '../features.js';
import type { Names } from './names.js';
import { runnerOf, script } from './script.js';
import type { Server } from './server.js';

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
