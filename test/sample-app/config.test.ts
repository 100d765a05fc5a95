import { expect, it } from 'vitest';
import { readConfig } from '../../sample-app/config.js';
import { welcome } from '../../sample-app/welcome.js';

it('listens on loopback with embedded servers unless told otherwise', () => {
  expect(readConfig({ REDIS_URL: '', PORT: ' ' })).toEqual({
    host: '127.0.0.1',
    port: 3000,
    changeCapture: false,
  });
});

it('captures changes only when told to, and only of PostgreSQL', () => {
  const DATABASE_URL = 'postgres://127.0.0.1';
  expect(readConfig({ DATABASE_URL, CHANGE_CAPTURE: ' ON' }).changeCapture).toBe(true);
  expect(readConfig({ DATABASE_URL, CHANGE_CAPTURE: 'false' }).changeCapture).toBe(false);
  expect(() => readConfig({ DATABASE_URL, CHANGE_CAPTURE: 'maybe' })).toThrow('on or off');
  expect(() => readConfig({ CHANGE_CAPTURE: 'on' })).toThrow('needs DATABASE_URL');
});

it.each(['http', '-1', '65536', '80.5'])('refuses PORT=%s', (PORT) => {
  expect(() => readConfig({ PORT })).toThrow(
    `PORT must be a number from 0 to 65535, not '${PORT}'`,
  );
});

it('prints no password at start-up', () => {
  const config = readConfig({
    REDIS_URL: 'redis://:secret@127.0.0.1',
    DATABASE_URL: 'postgres://shop:secret@127.0.0.1',
  });
  expect(welcome('http://127.0.0.1:3000', config)).not.toContain('secret');
});
