import { startSentinel } from '../support/servers/index.js';
import { describeShop } from './shop.suite.js';

describeShop('two shops on Sentinel and PostgreSQL', startSentinel);
