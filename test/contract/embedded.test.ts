import { systemClock } from '../../lib/clock.js';
import { MemoryStore } from '../../lib/store/memory/memory-store.js';
import { storeContract } from './store.contract.js';

let skipped = 0;
const clock = { ...systemClock, now: () => systemClock.now() + skipped };

storeContract(
  async () => new MemoryStore(clock),
  (_, ms) => (skipped += ms),
);
