// Installs the programs that the tests start, from Debian's packages or Homebrew.
import { existsSync } from 'node:fs';
import { findProgram } from './programs.js';
import { run } from './run.js';

const NEEDS = [
  {
    name: 'Redis 7 or later',
    programs: ['redis-server', 'redis-cli'],
    apt: 'redis-server',
    service: 'redis-server',
    brew: 'redis',
  },
  {
    name: 'PostgreSQL 15 or later',
    programs: ['postgres', 'initdb'],
    apt: 'postgresql',
    service: 'postgresql',
    brew: 'postgresql@17',
  },
  {
    name: 'MariaDB 10.11 or later',
    programs: ['mariadbd', 'mariadb-install-db'],
    apt: 'mariadb-server',
    service: 'mariadb',
    brew: 'mariadb',
  },
  { name: 'kcat', programs: ['kcat'], apt: 'kcat', brew: 'kcat' },
  { name: 'OpenSSL', programs: ['openssl'], apt: 'openssl', brew: 'openssl' },
  { name: 'Chromium', programs: ['chromium'], apt: 'chromium', brew: 'chromium' },
];

const findMissing = () => NEEDS.filter(({ programs }) => !programs.every(findProgram));
const isRoot = process.getuid?.() === 0;

function asRoot(...command) {
  const [program, ...args] = [
    ...(isRoot ? [] : ['sudo']),
    'env',
    'DEBIAN_FRONTEND=noninteractive',
    ...command,
  ];
  run(program, args);
}

function installWithApt(needs) {
  // A service that was here before is the user's own, and is left as it is.
  const services = needs.flatMap(({ service }) =>
    service && !existsSync(`/etc/init.d/${service}`) ? [service] : [],
  );
  const packages = needs.map(({ apt }) => apt);
  asRoot('apt-get', 'update');
  asRoot('apt-get', 'install', '--yes', '--no-install-recommends', '--no-remove', ...packages);
  // Debian starts what it installs, now and at every boot. The tests start servers of their own.
  for (const service of services) {
    asRoot('service', service, 'stop');
    asRoot('update-rc.d', service, 'disable');
  }
}

const missing = findMissing();
if (missing.length > 0) {
  console.log(`The tests need ${missing.map(({ name }) => name).join(', ')}.`);
  if (findProgram('apt-get') && (isRoot || findProgram('sudo'))) installWithApt(missing);
  else if (findProgram('brew')) run('brew', ['install', ...missing.map(({ brew }) => brew)]);
}

for (const { name, programs } of findMissing()) {
  console.error(`Install ${name}, so that the PATH has ${programs.join(' and ')}.`);
  process.exitCode = 1;
}
