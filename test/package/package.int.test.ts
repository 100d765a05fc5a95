import { execFile } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type RedisServer, startRedis, tempDir } from '../support/servers/index.js';

const ROOT = join(import.meta.dirname, '../..');
const NAME = 'nestjs-breakwater';
/** An install from git installs every development package, and builds. */
const TIMEOUT_MS = 15 * 60_000;
const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

const work = tempDir('package');
const clone = join(work.path, 'clone');
const tarball = join(work.path, `${NAME}-${manifest.version}.tgz`);
let redis: RedisServer;

/** Gives all that a program printed, and fails with it too. */
function run(cwd: string, program: string, args: string[], variables = {}): Promise<string> {
  // These would lead a child back to the checkout.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(npm_config_local_prefix|NODE_PATH|GIT_(DIR|INDEX_FILE|WORK_TREE))$/.test(name),
  );
  const env = { ...Object.fromEntries(inherited), NO_COLOR: '1', ...variables };
  return new Promise((resolve, reject) => {
    execFile(program, args, { cwd, env, timeout: TIMEOUT_MS }, (error, stdout, stderr) => {
      if (error) reject(new Error(`${error.message}\n${stdout}`));
      else resolve(stdout + stderr);
    });
  });
}

/** Copies an app out of the checkout, and installs the package into it. */
async function install(app: string, folder: string, source: string): Promise<string> {
  const path = join(work.path, folder);
  for (const part of ['shared', app]) {
    cpSync(join(import.meta.dirname, 'apps', part), path, { recursive: true });
  }
  await run(path, 'npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', source]);
  return path;
}

function filesIn(folder: string): Record<string, string> {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => !file.startsWith('node_modules') && statSync(join(folder, file)).isFile())
    .map((file) => [file, readFileSync(join(folder, file), 'utf8')]);
  return Object.fromEntries(files);
}

const test = (app: string) =>
  run(app, 'npm', ['test'], { REDIS_URL: redis.url, PREFIX: basename(app) });

beforeAll(async () => {
  redis = await startRedis();
  // Packing builds anew, so it happens in a copy: other tests are using the checkout's `dist`.
  const generated = /^(\.git|node_modules|dist|build)$/;
  const filter = (path: string) => path === ROOT || !generated.test(basename(path));
  cpSync(ROOT, clone, { recursive: true, filter });
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com'];
  await run(clone, 'git', ['init']);
  await run(clone, 'git', ['add', '.']);
  await run(clone, 'git', [...author, 'commit', '-qnm', 'Copy', '--no-gpg-sign']);
  symlinkSync(join(ROOT, 'node_modules'), join(clone, 'node_modules'));
  await run(clone, 'npm', ['pack', '--pack-destination', work.path]);
}, TIMEOUT_MS);

afterAll(() => Promise.all([redis.stop(), work.remove()]));

describe('the tarball', { timeout: TIMEOUT_MS }, () => {
  const tool = (name: string) => join(ROOT, 'node_modules/.bin', name);

  it('is clean under publint', async () => {
    expect(await run(work.path, tool('publint'), ['--strict', tarball])).toContain('All good');
  });

  it('has the right types under every module resolution', async () => {
    expect(await run(work.path, tool('attw'), [tarball])).toContain('No problems found');
  });

  it('holds only the build and what describes it', async () => {
    const files = (await run(work.path, 'tar', ['-tzf', tarball])).trim().split('\n');
    const rest = files.filter((file) => !/^package\/dist\/(esm|cjs)\/.+\.(js|d\.ts)$/.test(file));
    expect(rest.map((file) => file.replace('package/', '')).sort()).toEqual([
      'CHANGELOG.md',
      'LICENSE',
      'README.md',
      'dist/cjs/package.json',
      'package.json',
    ]);
  });
});

const ESM_PASSED = /(passed: \w+\s+){3}/;
const APPS = [
  { app: 'nest12-esm', load: 'await import', passed: ESM_PASSED },
  { app: 'nest11-jest', load: 'require', passed: /Tests: +3 passed, 3 total/ },
];

describe.each(APPS)('in $app', { timeout: TIMEOUT_MS }, ({ app, load, passed }) => {
  let path: string;
  beforeAll(async () => void (path = await install(app, app, tarball)), TIMEOUT_MS);

  it('brings no optional peer', () => {
    const peers = Object.keys(manifest.peerDependenciesMeta);
    expect(peers.filter((peer) => existsSync(join(path, 'node_modules', peer)))).toEqual([]);
  });

  it('compiles and runs', async () => {
    expect(await test(path)).toMatch(passed);
  });

  it.each([
    ['dashboard', 'CacheDashboardModule'],
    ['transactional', 'withWriteScope'],
  ])('loads /%s', async (subpath, name) => {
    const type = load === 'require' ? 'commonjs' : 'module';
    const code = `console.log(Object.keys(${load}('${NAME}/${subpath}')))`;
    expect(await run(path, 'node', [`--input-type=${type}`, '-e', code])).toContain(name);
  });

  it('has the command', async () => {
    const command = join(path, 'node_modules/.bin/breakwater');
    expect(await run(path, command, ['--help'])).toContain('doctor');
  });
});

// An install from git is slow, so one app stands for both: the files are those of the tarball.
it('installs the same files from a git URL, and runs', { timeout: TIMEOUT_MS }, async () => {
  const app = await install('nest12-esm', 'from-git', `git+${pathToFileURL(clone).href}`);
  await run(work.path, 'tar', ['-xzf', tarball]);
  expect(filesIn(join(app, 'node_modules', NAME))).toEqual(filesIn(join(work.path, 'package')));
  expect(await test(app)).toMatch(ESM_PASSED);
});
