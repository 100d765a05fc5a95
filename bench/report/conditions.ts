import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';

const PACKAGES = {
  '..': ['@nestjs/core', '@nestjs/cache-manager', 'cache-manager', 'ioredis'],
  '.': ['bentocache', 'layered-loader', '@keyv/redis'],
};

/** The machine and the versions that a run's figures belong to. */
export function conditions(): string {
  const redis = /v=(\S+)/.exec(execFileSync('redis-server', ['--version'], { encoding: 'utf8' }));
  const versions = Object.entries(PACKAGES).flatMap(([folder, names]) =>
    names.map((name) => {
      const manifest = new URL(`../${folder}/node_modules/${name}/package.json`, import.meta.url);
      return `${name} ${(JSON.parse(readFileSync(manifest, 'utf8')) as { version: string }).version}`;
    }),
  );
  const machine = `${availableParallelism()} cores (${process.arch}, model ${cpus()[0]?.model ?? 'unknown'})`;
  return `${machine}, Node ${process.versions.node}, Redis ${redis?.[1] ?? 'unknown'} on loopback. ${versions.join(', ')}.`;
}
