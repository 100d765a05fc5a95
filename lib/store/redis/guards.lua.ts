import { WRITE_MEMORY_MS } from '../guards.js';
import { script } from './script.js';

/*
 * A token is the node's lineage and a minted value; it exists only while no write is under way.
 * A fence is a sorted set of writers by deadline. A contest is a hash that holds the best offer,
 * and exists only while every overlapping writer is one that makes an offer.
 */
const FENCES = `
local function isFenced(fence)
  return redis.call('ZCOUNT', fence, now + 1, '+inf') > 0
end

-- A writer past its deadline may have committed anything, so no offer can win.
local function removeDeadWriters(fence, contest)
  if redis.call('ZREMRANGEBYSCORE', fence, '-inf', now) > 0 then redis.call('DEL', contest) end
end

local function stand(fence, contest, id, ms)
  redis.call('ZADD', fence, now + ms, id)
  keep(fence, ms)
  keep(contest, ms)
end

-- Gives the highest version seen before this one. Versions are digits of one length.
local function raise(mark, version, lifeMs)
  local seen = redis.call('GET', mark) or ''
  if version >= seen then
    redis.call('SET', mark, version, 'KEEPTTL')
    keep(mark, lifeMs)
  end
  return seen
end
`;

const WRITE_KEYS = [
  ...['token', 'fence', 'contest', 'mark', 'written'],
  ...['numberValue', 'stringValue', 'numberLease', 'stringLease'],
] as const;

// A script that has deleted may go on writing when Redis is full, so a write works even then.
const DROP = `
  redis.call('DEL', token, numberValue, stringValue, numberLease, stringLease)
  redis.call('SET', written, now, 'PX', ${WRITE_MEMORY_MS})
  removeDeadWriters(fence, contest)`;

export const TOKEN = script({
  name: 'token',
  serves: 'read',
  keys: ['token', 'fence'],
  args: ['lifeMs'],
  helpers: FENCES,
  lua: `
  local value = redis.call('GET', token)
  if not current(value) then
    if isFenced(fence) then return false end
    value = lineage .. minted
    redis.call('SET', token, value)
  end
  local left = redis.call('PTTL', token)
  if left < tonumber(lifeMs) then
    left = math.floor(lifeMs * 1.25)
    redis.call('PEXPIRE', token, left)
  end
  return { string.sub(value, #lineage + 1), left }`,
});

/** `writer` tells apart the fences that one command raises. */
export const BEGIN = script({
  name: 'begin',
  serves: 'write',
  keys: WRITE_KEYS,
  args: ['writer', 'fenceMs', 'offering', 'version'],
  helpers: FENCES,
  lua: `
  if version ~= '' and version < (redis.call('GET', mark) or '') then return false end
  ${DROP}
  if offering == '0' then
    redis.call('DEL', contest)
  elseif redis.call('EXISTS', fence) == 0 then
    redis.call('DEL', contest)
    redis.call('HSET', contest, 'version', '')
  end
  local id = lineage .. minted .. writer
  stand(fence, contest, id, fenceMs)
  return id`,
});

export const RENEW_FENCE = script({
  name: 'renewFence',
  serves: 'write',
  keys: ['fence', 'contest'],
  args: ['id', 'fenceMs'],
  helpers: FENCES,
  lua: `
  removeDeadWriters(fence, contest)
  if redis.call('ZSCORE', fence, id) then stand(fence, contest, id, fenceMs) end`,
});

/** With no offer, `version` is empty and `entry` is any key of the slot. */
export const END = script({
  name: 'end',
  serves: 'write',
  keys: [...WRITE_KEYS, 'entry'],
  args: ['id', 'settleMs', 'forget', 'version', 'versionLifeMs', 'record', 'tokenAt', 'lifeMs'],
  helpers: FENCES,
  lua: `${DROP}
  local stood = redis.call('ZREM', fence, id) == 1 and current(id)
  if stood and settleMs ~= '0' then stand(fence, contest, id, settleMs) end
  if forget == '1' then redis.call('DEL', mark) end
  if not stood or version == '' or settleMs ~= '0' then redis.call('DEL', contest) end
  if version == '' then return stood and 'ended' or 'lost' end

  local accepted = false
  local seen = raise(mark, version, versionLifeMs)
  local highest = redis.call('HGET', contest, 'version')
  if highest and version >= highest then
    accepted = version > seen and version > highest and record ~= ''
    redis.call('HSET', contest, 'version', version, 'entry', accepted and entry or '',
      'record', accepted and record or '', 'tokenAt', tokenAt, 'lifeMs', lifeMs)
  end

  if redis.call('EXISTS', fence) == 0 then
    local best = redis.call('HMGET', contest, 'entry', 'record', 'tokenAt', 'lifeMs')
    redis.call('DEL', contest)
    if best[1] == entry then
      local bytes, at = best[2], tonumber(best[3])
      if at then
        redis.call('SET', token, lineage .. minted, 'PX', best[4])
        bytes = string.sub(bytes, 1, at) .. minted .. string.sub(bytes, at + #minted + 1)
      end
      redis.call('SET', entry, lineage .. bytes, 'PX', best[4])
    end
  end
  return not stood and 'lost' or accepted and 'accepted' or 'ended'`,
});

export const RAISE_VERSION = script({
  name: 'raiseVersion',
  serves: 'read',
  keys: ['mark'],
  args: ['version', 'lifeMs'],
  helpers: FENCES,
  lua: `
  return raise(mark, version, lifeMs) <= version`,
});

export const INSPECT_GUARD = script({
  name: 'inspectGuard',
  serves: 'read',
  keys: ['token', 'fence', 'written', 'mark'],
  args: [],
  helpers: FENCES,
  lua: `
  local value = redis.call('GET', token)
  return {
    current(value) and string.sub(value, #lineage + 1),
    isFenced(fence),
    redis.call('GET', written),
    redis.call('GET', mark),
  }`,
});
