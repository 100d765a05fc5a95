import { systemClock } from '../../lib/clock.js';
import { MemoryStore } from '../../lib/store/memory/memory-store.js';
import { storeContract } from './store.contract.js';

storeContract(async () => new MemoryStore(systemClock));
