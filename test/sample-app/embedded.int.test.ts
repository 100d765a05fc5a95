import { describeShop } from './shop.suite.js';

describeShop('the shop on the embedded store and PGlite');
