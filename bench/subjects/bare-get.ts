import { Redis } from 'ioredis6';
import type { OpenSubject } from './subject.js';

/** The floor for one caller's Redis hit: a GET and JSON.parse. */
export const open: OpenSubject = (_setup, { redis, origin }) => {
  const client = new Redis(redis);
  return {
    async read(key) {
      const stored = await client.get(key);
      if (stored !== null) return JSON.parse(stored) as unknown;
      const value = await origin.load(key);
      await client.set(key, JSON.stringify(value));
      return value;
    },
  };
};
