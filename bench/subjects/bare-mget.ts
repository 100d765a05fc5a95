import { Redis } from 'ioredis6';
import type { OpenSubject } from './subject.js';

const KEYS_PER_MGET = 32;

/** The floor for many callers' Redis hits: their keys gathered into MGETs, and JSON.parse. */
export const open: OpenSubject = (_setup, { redis, origin }) => {
  const client = new Redis(redis);
  let waiting: { key: string; resolve: (stored: string | null | undefined) => void }[] = [];

  const send = (): void => {
    const batch = waiting;
    if (batch.length === 0) return;
    waiting = [];
    void client
      .mget(batch.map(({ key }) => key))
      .then((values) => batch.forEach(({ resolve }, i) => resolve(values[i])));
  };

  return {
    async read(key) {
      const stored = await new Promise<string | null | undefined>((resolve) => {
        if (waiting.push({ key, resolve }) === KEYS_PER_MGET) send();
        else if (waiting.length === 1) setImmediate(send);
      });
      if (stored) return JSON.parse(stored) as unknown;
      const value = await origin.load(key);
      await client.set(key, JSON.stringify(value));
      return value;
    },
  };
};
