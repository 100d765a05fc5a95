import { INTENT_HANDOVER_MS } from '../bus.js';
import { script } from './script.js';

/*
 * The roster is one hash: the epoch, the sequence, and each member's deadline under `m:<id>`. So
 * they are lost together, and a new epoch makes writers wait out the leases that nobody knows of.
 */
const ROSTER = `
local function epochOf(roster, leaseMs)
  -- Deleting first lets the script write when Redis is full.
  redis.call('HDEL', roster, '')
  local epoch = redis.call('HGET', roster, 'epoch')
  if current(epoch) then return epoch end
  epoch = lineage .. minted
  redis.call('DEL', roster)
  redis.call('HSET', roster, 'epoch', epoch, 'sequence', 0, 'unknownUntil', now + leaseMs)
  return epoch
end
`;

export const RENEW_MEMBER = script({
  name: 'renewMember',
  serves: 'read',
  keys: ['roster', 'intents'],
  args: ['member', 'leaseMs', 'joining'],
  helpers: ROSTER,
  lua: `
  local epoch = epochOf(roster, leaseMs)
  if joining == '1' then redis.call('HSET', roster, 'm:' .. member, now + leaseMs) end
  local abandoned = redis.call('ZRANGEBYSCORE', intents, '-inf', now, 'LIMIT', 0, 100)
  for _, intent in ipairs(abandoned) do
    redis.call('ZADD', intents, now + ${INTENT_HANDOVER_MS}, intent)
  end
  return { epoch, tonumber(redis.call('HGET', roster, 'sequence')), abandoned }`,
});

export const LEAVE = script({
  name: 'leave',
  serves: 'read',
  keys: ['roster'],
  args: ['member'],
  lua: `
  redis.call('HDEL', roster, 'm:' .. member)`,
});

export const PUBLISH = script({
  name: 'publish',
  serves: 'write',
  keys: ['roster'],
  args: ['channel', 'message', 'leaseMs'],
  helpers: ROSTER,
  lua: `
  local epoch = epochOf(roster, leaseMs)
  local sequence = redis.call('HINCRBY', roster, 'sequence', 1)
  redis.call('PUBLISH', channel, string.format('%s %d ', epoch, sequence) .. message)

  local fields, members, unknownMs = redis.call('HGETALL', roster), {}, 0
  for i = 1, #fields, 2 do
    local field = fields[i]
    if field == 'unknownUntil' then
      unknownMs = math.max(fields[i + 1] - now, 0)
    elseif string.sub(field, 1, 2) == 'm:' then
      local left = fields[i + 1] - now
      if left < 0 then
        redis.call('HDEL', roster, field)
      else
        members[#members + 1] = string.sub(field, 3) .. ' ' .. left
      end
    end
  end
  return { epoch, sequence, unknownMs, table.concat(members, ' ') }`,
});

/** The key only routes the command to the node that subscribers listen on. */
export const TELL = script({
  name: 'tell',
  serves: 'write',
  keys: ['roster'],
  args: ['channel', 'message'],
  lua: `
  redis.call('PUBLISH', channel, message)`,
});

/** An intent is its id, a space and its guard. */
export const INTEND = script({
  name: 'intend',
  serves: 'write',
  keys: ['intents'],
  args: ['writer', 'guard', 'holdMs'],
  lua: `
  local id = minted .. writer
  redis.call('ZREM', intents, '')
  redis.call('ZADD', intents, now + holdMs, id .. ' ' .. guard)
  return id`,
});

/** A hold of 0 finishes the intent. */
export const HOLD_INTENT = script({
  name: 'holdIntent',
  serves: 'write',
  keys: ['intents'],
  args: ['intent', 'holdMs'],
  lua: `
  if redis.call('ZREM', intents, intent) == 1 and holdMs ~= '0' then
    redis.call('ZADD', intents, now + holdMs, intent)
  end`,
});
