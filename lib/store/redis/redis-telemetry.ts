import { REPORTS_TOPIC, type Telemetry, type Turnover } from '../telemetry.js';
import { parseInfo } from './info.js';
import type { Names } from './names.js';
import { runnerOf, script } from './script.js';
import type { Server } from './server.js';

// A script that has deleted may go on writing when Redis is full, which is when reports matter most.
const REPORT = script({
  name: 'report',
  serves: 'read',
  keys: ['texts', 'deadlines'],
  args: ['instance', 'text', 'lifeMs'],
  lua: `
  redis.call('HDEL', texts, instance)
  redis.call('ZADD', deadlines, now + lifeMs, instance)
  redis.call('HSET', texts, instance, text)
  for _, gone in ipairs(redis.call('ZRANGEBYSCORE', deadlines, '-inf', now)) do
    redis.call('HDEL', texts, gone)
    redis.call('ZREM', deadlines, gone)
  end
  if lifeMs == '0' then return end
  keep(texts, lifeMs)
  keep(deadlines, lifeMs)`,
});

const READ_REPORTS = script({
  name: 'readReports',
  serves: 'write',
  keys: ['texts', 'deadlines'],
  args: [],
  lua: `
  local found = {}
  for _, instance in ipairs(redis.call('ZRANGEBYSCORE', deadlines, now + 1, '+inf')) do
    found[#found + 1] = redis.call('HGET', texts, instance) or nil
  end
  return found`,
});

/** The telemetry of the Redis store: a hash of reports, and a sorted set of their deadlines. */
export class RedisTelemetry implements Telemetry {
  private readonly run;
  private readonly keys: [string, string];

  constructor(
    private readonly server: Server,
    private readonly names: Names,
    private readonly wake: (topic: string) => Promise<void>,
  ) {
    this.run = { report: runnerOf(server, REPORT), read: runnerOf(server, READ_REPORTS) };
    const start = `${names.of.reports}{@fleet}`;
    this.keys = [`${start}:texts`, `${start}:deadlines`];
  }

  async report(instance: string, text: string, lifeMs: number): Promise<void> {
    await this.run.report(this.keys, [instance, Buffer.from(text), lifeMs]);
  }

  async reports(): Promise<string[]> {
    return ((await this.run.read(this.keys, [])) as Buffer[]).map(String);
  }

  askForReports(): Promise<void> {
    return this.wake(REPORTS_TOPIC);
  }

  async turnover(entry: string): Promise<Turnover | undefined> {
    const { server, names } = this;
    const slot = server.topology.slotOf(names.of.value + entry);
    const text = await server.send(slot, server.timeouts.readMs, ({ connection }) =>
      connection.info('stats'),
    );
    const { evicted_keys: evicted, expired_keys: expired } = parseInfo(text);
    if (evicted === undefined || expired === undefined) return undefined;
    return { evictedKeys: Number(evicted), expiredKeys: Number(expired) };
  }
}
