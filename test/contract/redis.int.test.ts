import { afterAll, beforeAll, describe } from 'vitest';
import { deploy, type Deployment, TOPOLOGIES } from '../store/deployments.js';
import { ageQueues, openStore } from '../store/open-store.js';
import { storeContract } from './store.contract.js';

describe.each(TOPOLOGIES)('%s', (topology) => {
  let deployment: Deployment;
  beforeAll(async () => void (deployment = await deploy[topology]()));
  afterAll(() => deployment.stop());

  storeContract(
    () => openStore(deployment.redis),
    (store, ms) => ageQueues(deployment.primaries(), store, ms),
  );
});
