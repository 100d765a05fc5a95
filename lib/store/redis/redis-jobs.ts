import {
  DEAD_LETTER_MS,
  type Job,
  type JobOutcome,
  type Jobs,
  jobsTopic,
  MAX_DEAD_LETTERS,
  UNSERVED_QUEUE_MS,
} from '../features.js';
import type { Names } from './names.js';
import { runnerOf, script } from './script.js';
import type { Server } from './server.js';

/*
 * `waiting` is a list of ids. `due` holds the ids that run or await a retry, by when they go back
 * to it. `jobs` is a hash of each id's payload, and under `<id> <field>` its failures, its worker's
 * claim, and whether it was pushed again while it ran. `dead` is a list for operators to read.
 */
const KEYS = ['waiting', 'due', 'jobs', 'dead'] as const;

const QUEUES = `
local function served(...)
  for _, key in ipairs({ ... }) do redis.call('PEXPIRE', key, ${UNSERVED_QUEUE_MS}) end
end

local function depth(waiting, due)
  return redis.call('LLEN', waiting) + redis.call('ZCARD', due)
end

local function isOurs(due, jobs, id, claim)
  return redis.call('HGET', jobs, id .. ' claim') == claim and redis.call('ZSCORE', due, id)
end
`;

const PUSH = script({
  name: 'pushJob',
  serves: 'write',
  keys: KEYS,
  args: ['id', 'payload', 'maxJobs', 'channel', 'topic'],
  helpers: QUEUES,
  lua: `
  local queued = depth(waiting, due)
  -- With nothing queued, whatever the hash holds belongs to a list that was evicted.
  if queued == 0 then redis.call('DEL', jobs) end
  if redis.call('HEXISTS', jobs, id) == 1 then
    if redis.call('HEXISTS', jobs, id .. ' claim') == 1 then
      redis.call('HSET', jobs, id .. ' again', 1)
    end
    return true
  end
  if queued >= tonumber(maxJobs) then return false end
  redis.call('HSET', jobs, id, payload)
  served(jobs)
  if redis.call('RPUSH', waiting, id) == 1 then
    served(waiting)
    redis.call('PUBLISH', channel, topic)
  end
  return true`,
});

const TAKE = script({
  name: 'takeJob',
  serves: 'write',
  keys: KEYS,
  args: ['holdMs'],
  helpers: QUEUES,
  lua: `
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, 100)) do
    redis.call('ZREM', due, id)
    redis.call('RPUSH', waiting, id)
  end
  local id = redis.call('LPOP', waiting)
  local payload = id and redis.call('HGET', jobs, id)
  served(waiting, jobs)
  if id and not payload then return 0 end
  if not id then
    local dueAt = redis.call('ZRANGE', due, 0, 0, 'WITHSCORES')[2]
    return dueAt and dueAt - now
  end
  local lostItsWorker = redis.call('HEXISTS', jobs, id .. ' claim')
  redis.call('ZADD', due, now + holdMs, id)
  served(due)
  redis.call('HSET', jobs, id .. ' claim', minted)
  redis.call('HDEL', jobs, id .. ' again')
  return { id, payload, redis.call('HINCRBY', jobs, id .. ' failures', lostItsWorker), minted }`,
});

const RENEW = script({
  name: 'renewJob',
  serves: 'write',
  keys: KEYS,
  args: ['id', 'claim', 'holdMs'],
  helpers: QUEUES,
  lua: `
  if isOurs(due, jobs, id, claim) then redis.call('ZADD', due, now + holdMs, id) end`,
});

const FINISH = script({
  name: 'finishJob',
  serves: 'write',
  keys: KEYS,
  args: ['id', 'claim', 'status', 'retryInMs', 'reason'],
  helpers: QUEUES,
  lua: `
  if not isOurs(due, jobs, id, claim) then return end
  redis.call('HDEL', jobs, id .. ' claim')
  if retryInMs ~= '' then
    if status == 'failed' then redis.call('HINCRBY', jobs, id .. ' failures', 1) end
    redis.call('ZADD', due, now + retryInMs, id)
    return
  end
  redis.call('ZREM', due, id)
  redis.call('HDEL', jobs, id .. ' failures')
  if status == 'dead' then
    redis.call('LPUSH', dead, cjson.encode({ id = id, reason = reason }))
    redis.call('LTRIM', dead, 0, ${MAX_DEAD_LETTERS - 1})
    redis.call('PEXPIRE', dead, ${DEAD_LETTER_MS})
  end
  if redis.call('HDEL', jobs, id .. ' again') == 1 then
    redis.call('RPUSH', waiting, id)
    served(waiting, jobs)
  else
    redis.call('HDEL', jobs, id)
  end`,
});

const INSPECT = script({
  name: 'inspectJobs',
  serves: 'read',
  keys: KEYS,
  args: [],
  helpers: QUEUES,
  lua: `
  return { depth(waiting, due), redis.call('LLEN', dead) }`,
});

/** The reload queues of the Redis store. */
export class RedisJobs implements Jobs {
  private readonly run;

  constructor(
    server: Server,
    private readonly names: Names,
  ) {
    this.run = {
      push: runnerOf(server, PUSH),
      take: runnerOf(server, TAKE),
      renew: runnerOf(server, RENEW),
      finish: runnerOf(server, FINISH),
      inspect: runnerOf(server, INSPECT),
    };
  }

  async push(cache: string, id: string, payload: Buffer, maxJobs: number): Promise<boolean> {
    const args = [id, payload, maxJobs, this.names.wakeups, jobsTopic(cache)] as const;
    return (await this.run.push(this.keys(cache), args)) === 1;
  }

  async take(cache: string, holdMs: number): Promise<Job | { dueInMs: number | undefined }> {
    const reply = await this.run.take(this.keys(cache), [holdMs]);
    if (!Array.isArray(reply)) return { dueInMs: (reply as number | null) ?? undefined };
    const [id, payload, failures, claim] = reply as [Buffer, Buffer, number, Buffer];
    return { id: id.toString(), payload, failures, claim: claim.toString() };
  }

  async renew(cache: string, { id, claim }: Job, holdMs: number): Promise<void> {
    await this.run.renew(this.keys(cache), [id, claim, holdMs]);
  }

  async finish(cache: string, { id, claim }: Job, outcome: JobOutcome): Promise<void> {
    const retryInMs = 'retryInMs' in outcome ? Math.ceil(outcome.retryInMs) : '';
    const reason = 'reason' in outcome ? outcome.reason : '';
    await this.run.finish(this.keys(cache), [id, claim, outcome.status, retryInMs, reason]);
  }

  async inspect(cache: string): Promise<{ depth: number; deadLetters: number }> {
    const [depth, deadLetters] = (await this.run.inspect(this.keys(cache), [])) as [number, number];
    return { depth, deadLetters };
  }

  private keys(cache: string): [string, string, string, string] {
    const queue = `${this.names.of.queue}{${cache}}`;
    return [`${queue}:waiting`, `${queue}:due`, `${queue}:jobs`, `${queue}:dead`];
  }
}
