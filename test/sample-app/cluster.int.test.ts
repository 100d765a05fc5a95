import { startCluster } from '../support/servers/index.js';
import { describeShop } from './shop.suite.js';

describeShop('two shops on Cluster and PostgreSQL', startCluster);
