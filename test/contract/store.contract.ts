import { describe } from 'vitest';
import { busContract } from './bus.contract.js';
import { checkpointsContract } from './checkpoints.contract.js';
import { countersContract } from './counters.contract.js';
import { entriesContract } from './entries.contract.js';
import { filtersContract } from './filters.contract.js';
import { guardsContract } from './guards.contract.js';
import { jobsContract } from './jobs.contract.js';
import { locksContract } from './locks.contract.js';
import { offersContract } from './offers.contract.js';
import { ratesContract } from './rates.contract.js';
import type { AgeQueues, Open } from './subject.js';

/** What the engine relies on, whichever store it runs on. */
export function storeContract(open: Open, ageQueues: AgeQueues) {
  describe('entries', () => entriesContract(open));
  describe('guards', () => guardsContract(open));
  describe('offers', () => offersContract(open));
  describe('bus', () => busContract(open));
  describe('filters', () => filtersContract(open));
  describe('jobs', () => jobsContract(open, ageQueues));
  describe('locks', () => locksContract(open));
  describe('counters', () => countersContract(open));
  describe('rates', () => ratesContract(open));
  describe('checkpoints', () => checkpointsContract(open));
}
