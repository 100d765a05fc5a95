import type { BuiltShard, FilterAnswer, Filters, ShardState } from '../features.js';
import { fingerprint } from '../filter-bits.js';
import { TOKEN_LENGTH } from '../guards.js';
import { LINEAGE_LENGTH } from './link.js';
import type { Names } from './names.js';
import { runnerOf, script } from './script.js';
import type { Server } from './server.js';

const STAMP_END = LINEAGE_LENGTH + 2 * TOKEN_LENGTH;
const HEADER_BYTES = STAMP_END + 10 + 2 + 14;

/*
 * A shard is one string, so that it is evicted whole: lineage, stamp, bits, hashes and the time of
 * the build, then the bitmap. A journal is a sorted set of keys by the deadline of their write.
 * An open build is a member too, whose score is its deadline, negated.
 */
const FILTERS = `
local function headerOf(filter)
  local header = redis.call('GETRANGE', filter, 0, ${HEADER_BYTES - 1})
  if #header < ${HEADER_BYTES} then return false end
  return header, tonumber(string.sub(header, ${STAMP_END + 1}, ${STAMP_END + 10})),
    tonumber(string.sub(header, ${STAMP_END + 11}, ${STAMP_END + 12}))
end

local function split(hashes)
  return tonumber(string.sub(hashes, 1, 8), 16), tonumber(string.sub(hashes, 9, 16), 16)
end

local function offset(first, step, i, bits)
  return ${HEADER_BYTES * 8} + (first + i * step + i * i * i) % bits
end

local function setBits(filter, bits, count, hashes)
  local first, step = split(hashes)
  for i = 0, count - 1 do redis.call('SETBIT', filter, offset(first, step, i, bits), 1) end
end

local function isOpen(journal, build)
  return current(build) and (tonumber(redis.call('ZSCORE', journal, build)) or 0) < -now
end
`;

const ANSWERS: readonly FilterAnswer[] = ['no', 'maybe', 'unknown'];

const TEST = script({
  name: 'testFilter',
  serves: 'read',
  keys: ['filter'],
  args: ['hashes', 'stamp'],
  helpers: FILTERS,
  lua: `
  local header, bits, count = headerOf(filter)
  if not header or string.sub(header, 1, ${STAMP_END}) ~= lineage .. stamp then return 2 end
  local first, step = split(hashes)
  for i = 0, count - 1 do
    if redis.call('GETBIT', filter, offset(first, step, i, bits)) == 0 then return 0 end
  end
  return 1`,
});

const ADD = script({
  name: 'addToFilter',
  serves: 'write',
  keys: ['filter', 'journal'],
  args: ['hashes', 'writer', 'holdMs'],
  helpers: FILTERS,
  lua: `
  local kept = redis.call('ZREM', journal, hashes .. writer)
  local header, bits, count = headerOf(filter)
  if header then setBits(filter, bits, count, hashes) end
  local building = redis.call('ZCOUNT', journal, '-inf', -now - 1) > 0
  if not building then redis.call('ZREMRANGEBYSCORE', journal, '-inf', now) end
  if building or holdMs ~= '0' then
    redis.call('ZADD', journal, now + holdMs, hashes .. writer)
    keep(journal, holdMs)
  end
  return kept`,
});

const LIST_WRITING = script({
  name: 'listWriting',
  serves: 'write',
  keys: ['journal'],
  args: [],
  lua: `
  return redis.call('ZRANGEBYSCORE', journal, now + 1, '+inf')`,
});

const HOLD_BUILD = script({
  name: 'holdBuild',
  serves: 'write',
  keys: ['journal'],
  args: ['build', 'holdMs', 'opening'],
  helpers: FILTERS,
  lua: `
  if opening == '1' then
    redis.call('ZREMRANGEBYSCORE', journal, '-inf', 0)
  elseif not isOpen(journal, lineage .. build) then
    return false
  end
  redis.call('ZADD', journal, -(now + holdMs), lineage .. build)
  keep(journal, holdMs)`,
});

const INSTALL = script({
  name: 'installFilter',
  serves: 'write',
  keys: ['filter', 'journal'],
  args: ['build', 'stamp', 'bits', 'count', 'bitmap', 'lifeMs'],
  helpers: FILTERS,
  lua: `
  if not isOpen(journal, lineage .. build) then return false end
  local header = lineage .. stamp .. string.format('%010.0f%02d%014.0f', bits, count, now)
  redis.call('SET', filter, header .. bitmap, 'PX', lifeMs)
  for _, key in ipairs(redis.call('ZRANGEBYSCORE', journal, 0, '+inf')) do
    setBits(filter, tonumber(bits), tonumber(count), key)
  end
  redis.call('ZREMRANGEBYSCORE', journal, '-inf', now)
  return true`,
});

const INSPECT = script({
  name: 'inspectFilter',
  serves: 'write',
  keys: ['filter'],
  args: [],
  helpers: FILTERS,
  lua: `
  local header, bits, count = headerOf(filter)
  if not current(header) then return false end
  return {
    string.sub(header, #lineage + 1, ${STAMP_END}), bits, count, tonumber(string.sub(header, -14)),
    redis.call('BITCOUNT', filter, ${HEADER_BYTES}, -1),
  }`,
});

/** The Bloom filters of the Redis store, in plain bitmaps. */
export class RedisFilters implements Filters {
  private readonly run;

  constructor(
    server: Server,
    private readonly names: Names,
  ) {
    this.run = {
      test: runnerOf(server, TEST, (reply) => ANSWERS[reply as number] ?? 'unknown'),
      add: runnerOf(server, ADD),
      writing: runnerOf(server, LIST_WRITING),
      holdBuild: runnerOf(server, HOLD_BUILD),
      install: runnerOf(server, INSTALL),
      inspect: runnerOf(server, INSPECT),
    };
  }

  test(cache: string, id: string, stamp: string): Promise<FilterAnswer> {
    const { shard, hashes } = fingerprint(id);
    return this.run.test([this.keys(cache, shard)[0]], [hashes, stamp]);
  }

  async add(cache: string, id: string, writer: string, holdMs: number): Promise<boolean> {
    const { shard, hashes } = fingerprint(id);
    return (await this.run.add(this.keys(cache, shard), [hashes, writer, holdMs])) === 1;
  }

  async writing(cache: string, shard: number): Promise<string[]> {
    const keys = (await this.run.writing([this.keys(cache, shard)[1]], [])) as Buffer[];
    return keys.map((key) => key.toString('latin1', 0, 16));
  }

  async openBuild(cache: string, shard: number, build: string, holdMs: number): Promise<void> {
    await this.run.holdBuild([this.keys(cache, shard)[1]], [build, holdMs, 1]);
  }

  async renewBuild(cache: string, shard: number, build: string, holdMs: number): Promise<void> {
    await this.run.holdBuild([this.keys(cache, shard)[1]], [build, holdMs, 0]);
  }

  async install(cache: string, shard: number, built: BuiltShard): Promise<boolean> {
    const { build, stamp, shape, bitmap, lifeMs } = built;
    const args = [build, stamp, shape.bits, shape.hashes, bitmap, lifeMs] as const;
    return (await this.run.install(this.keys(cache, shard), args)) === 1;
  }

  async inspect(cache: string, shard: number): Promise<ShardState | undefined> {
    const reply = await this.run.inspect([this.keys(cache, shard)[0]], []);
    if (reply === null) return undefined;
    const [stamp, bits, hashes, builtAt, bitsSet] = reply as [
      Buffer,
      number,
      number,
      number,
      number,
    ];
    return { stamp: stamp.toString(), shape: { bits, hashes }, builtAt, bitsSet };
  }

  private keys(cache: string, shard: number): [filter: string, journal: string] {
    const address = `{${cache}:${shard}}`;
    return [this.names.of.filter + address, this.names.of.journal + address];
  }
}
