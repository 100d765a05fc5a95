import { script } from './script.js';

/** Reads one field of a hash. No origin can stand in for it, so it gets a write's longer timeout. */
export const READ_FIELD = script({
  name: 'readField',
  serves: 'write',
  keys: ['hash'],
  args: ['field'],
  lua: `
  return redis.call('HGET', hash, field)`,
});
