import { expect, onTestFinished, test } from 'vitest';
import type fixture from './fleet.fixture.js';
import { startFleet } from './index.js';

test('instances run commands, stop at gates, and end by themselves or by force', async () => {
  const url = new URL('./fleet.fixture.ts', import.meta.url);
  const fleet = await startFleet<typeof fixture>(2, url, { greeting: 'Hello' });
  for (const instance of fleet) onTestFinished(instance.kill);
  const [one, other] = [fleet[0]!, fleet[1]!];

  const greeting = one.call.greet('Ada');
  expect(await one.next('loading')).toBe('Ada');
  one.open('loading');
  expect(await greeting).toBe('Hello, Ada');
  await expect(one.call.fail()).rejects.toMatchObject({ name: 'RangeError', message: 'No' });
  await one.stop();

  await Promise.all([expect(other.call.greet('Ada')).rejects.toThrow('SIGKILL'), other.kill()]);
});
