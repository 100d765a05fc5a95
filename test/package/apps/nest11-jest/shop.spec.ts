import * as checks from './checks.js';

it.each(Object.entries(checks))('%s', (_name, check) => check(), 120_000);
