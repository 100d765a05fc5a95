import { expect, it } from 'vitest';
import { encodeVersion } from '../../lib/codec/version.js';
import { keyGuard } from '../../lib/store/address.js';
import { MemoryStore } from '../../lib/store/memory/memory-store.js';
import { ManualClock } from '../support/engine/manual-clock.js';

it('evicts version marks when it is full, and so keeps room for values', async () => {
  const { guards, entries, keyspace } = new MemoryStore(new ManualClock(), 20_000);
  for (let id = 0; id < 1000; id++) {
    await guards.raiseVersion(keyGuard('price', String(id)), encodeVersion(1), 60_000);
  }
  entries.put('{entry}', Buffer.from('value'), 60_000);

  expect(keyspace.keys().length).toBeLessThanOrEqual(100);
  expect(await entries.read('{entry}')).toEqual(Buffer.from('value'));
});
