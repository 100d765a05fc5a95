import { script } from './script.js';

/*
 * A value is the node's lineage followed by a record. A lease is the lineage, a token and the stamp
 * that it was claimed for, followed by `+` once someone waits for it.
 */
const LEASES = `
local function holds(lease, id)
  local held = redis.call('GET', lease)
  return current(id) and held and string.sub(held, 1, #id) == id and held
end

local function endLease(lease, held, channel, entry)
  redis.call('DEL', lease)
  if string.sub(held, -1) == '+' then redis.call('PUBLISH', channel, entry) end
end
`;

/** What `CLAIM` answers in place of a lease or a record. */
export const CLAIM_REFUSALS = { leased: 1, fenced: 2 } as const;

/** Gives a record that the caller has not seen, or a lease, or the reason for neither. */
export const CLAIM = script({
  name: 'claim',
  serves: 'read',
  keys: ['value', 'lease', 'fence'],
  args: ['stamp', 'seen', 'leaseMs'],
  lua: `
  local id = lineage .. minted
  if redis.call('EXISTS', value, lease, fence) == 0 then
    redis.call('SET', lease, id .. stamp, 'PX', leaseMs)
    return id
  end

  local record = redis.pcall('GET', value)
  if current(record) and #record > #lineage then
    if seen == '' or string.sub(record, #lineage + 1, #lineage + #seen) ~= seen then
      return { record }
    end
  end
  if redis.call('ZCOUNT', fence, now + 1, '+inf') > 0 then return ${CLAIM_REFUSALS.fenced} end

  local held = redis.call('GET', lease)
  if current(held) then
    local claimedFor = string.sub(held, #id + 1)
    if claimedFor == stamp then redis.call('APPEND', lease, '+') end
    if claimedFor == stamp or claimedFor == stamp .. '+' then return ${CLAIM_REFUSALS.leased} end
  end
  redis.call('SET', lease, id .. stamp, 'PX', leaseMs)
  return id`,
});

export const RENEW_LEASE = script({
  name: 'renewLease',
  serves: 'write',
  keys: ['lease'],
  args: ['id', 'leaseMs'],
  helpers: LEASES,
  lua: `
  if holds(lease, id) then redis.call('PEXPIRE', lease, leaseMs) end`,
});

/** With an empty record it only ends the lease, and the start of the id is enough. */
export const FILL = script({
  name: 'fill',
  serves: 'read',
  keys: ['value', 'lease'],
  args: ['id', 'record', 'lifeMs', 'channel', 'entry'],
  helpers: LEASES,
  lua: `
  local held = holds(lease, id)
  if not held then return 0 end
  endLease(lease, held, channel, entry)
  if record ~= '' then redis.call('SET', value, lineage .. record, 'PX', lifeMs) end
  return 1`,
});

export const PROLONG = script({
  name: 'prolong',
  serves: 'write',
  keys: ['value'],
  args: ['lifeMs'],
  lua: `
  redis.call('PEXPIRE', value, lifeMs)`,
});

export const IS_LEASED = script({
  name: 'isLeased',
  serves: 'read',
  keys: ['lease'],
  args: [],
  lua: `
  return current(redis.call('GET', lease))`,
});
