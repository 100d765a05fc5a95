import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { tempDir } from './support/servers/index.js';

/** Needs the built package and the benchmark's peers, which `npm test` sees to. */
const bench = (...args: string[]) =>
  promisify(execFile)('npm', ['run', '--ignore-scripts', 'bench', '--', ...args]);

it('passes its own checks, and saves tables and a chart', { timeout: 300_000 }, async () => {
  const out = tempDir('bench');
  onTestFinished(out.remove);
  await bench('--quick', '--out', out.path, 'route-fastify/1kb', 'mixed/1kb', 'one-caller/1kb');

  const saved = (file: string) => readFileSync(join(out.path, file), 'utf8');
  expect(saved('results.md')).toMatch(/\| 3 instances, 1% writes, 1 KB \| breakwater \|.* 0 \|\n/);
  expect(saved('chart.svg')).toContain('Cached route on Fastify, 1 KB');
});

it('refuses a filter that picks no row', async () => {
  await expect(bench('memory-hits')).rejects.toThrow("No row's id starts with 'memory-hits'");
});
