import { startRedis } from '../support/servers/index.js';
import { describeShop } from './shop.suite.js';

describeShop('two shops on Redis and PostgreSQL', startRedis);
