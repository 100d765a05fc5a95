import { performance } from 'node:perf_hooks';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Terminal } from '../../lib/cli/terminal.js';
import { breakwater } from './cli.js';

it.each([['--help'], ['-h'], ['help'], ['keys', '--help']])(
  'prints help for %s',
  async (...args) => {
    const { code, stdout } = await breakwater(args);
    expect([code, stdout.split(' ', 2)]).toEqual([0, ['Usage:', 'breakwater']]);
  },
);

it.each([
  [[], 'Name a command first'],
  [['redis://:secret@127.0.0.1'], 'Name a command first'],
  [['stats'], 'Say where Redis is'],
  [['stats', '--redis', 'http://:secret@127.0.0.1'], '--redis must be a URL'],
  [['stats', '--redis', '{"password":secret}'], 'not valid JSON'],
  [['stats', '--redis:redis://:secret@127.0.0.1'], 'Unknown option'],
  [['stats', '--all'], 'stats has no option --all'],
  [['stats', 'redis://:secret@127.0.0.1'], 'at most 0 argument(s)'],
  [['keys', '--limit', 'many'], '--limit: must be a whole number'],
  [['explain'], 'The cache to explain: must be a name'],
  [['invalidate'], 'Say what to invalidate'],
  [['invalidate', 'product'], 'either its keys or --all'],
  [['invalidate', 'product', '7', '--all'], 'either its keys or --all'],
  [['invalidate', '--tag', 'a', '--all'], 'not both'],
  [['invalidate', '--all', '--settle', 'soon'], '--settle: must be a duration'],
  [
    ['invalidate', '--all', '--membership', 'x', '--redis', 'redis://127.0.0.1:0'],
    '--membership must be',
  ],
  [['invalidate', '--tag', ''], 'A tag must be a non-empty string'],
])('refuses %j in one line', async (args, message) => {
  const { code, stdout, stderr } = await breakwater(args);
  expect([code, stdout]).toEqual([2, '']);
  expect(stderr).toContain(message);
  expect(stderr).toMatch(/^breakwater: .*\n$/);
  expect(stderr).not.toContain('secret');
});

it('reports progress once a second, and only on stderr', () => {
  const now = vi.spyOn(performance, 'now').mockReturnValue(0);
  onTestFinished(() => now.mockRestore());
  const [stdout, stderr] = [{ write: vi.fn() }, { write: vi.fn() }];
  const terminal = new Terminal({ stdout, stderr });
  for (const at of [500, 1000, 1500, 2000]) {
    now.mockReturnValue(at);
    terminal.progress(`at ${at}`);
  }
  expect(stderr.write.mock.calls).toEqual([['breakwater: at 1000\n'], ['breakwater: at 2000\n']]);
  expect(stdout.write).not.toHaveBeenCalled();
});
