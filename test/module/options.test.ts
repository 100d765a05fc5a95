import { Injectable, Module } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { CacheService, CachingModule } from 'nestjs-breakwater';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { FOREVER_MS } from '../../lib/duration.js';
import { moduleSettings } from '../../lib/nest/options/module.schema.js';

afterEach(() => vi.unstubAllEnvs());

describe('the options of the module', () => {
  it('have the documented defaults', () => {
    expect(moduleSettings()).toMatchObject({
      ttl: 300_000,
      mode: 'on',
      timeout: { read: 250, write: 2000 },
      leases: { membership: 1000, fence: 10_000, fill: 3000 },
      redis: undefined,
    });
  });

  it('take values as they come from the environment', () => {
    const settings = moduleSettings({
      redis: ' REDIS://127.0.0.1:6379/2\r\n',
      prefix: 'shop ',
      ttl: '60000',
      absentTtl: ' 1 Minute ',
      mode: 'Bypass',
      jitter: '0.2',
      local: 'FALSE',
      origin: { concurrency: '8' },
    });
    expect(settings).toMatchObject({
      redis: 'redis://127.0.0.1:6379/2',
      prefix: 'shop',
      ttl: 60_000,
      absentTtl: 60_000,
      mode: 'bypass',
      jitter: 0.2,
      local: false,
      origin: { concurrency: 8 },
    });
  });

  it('have a name for an endless lifetime', () => {
    expect(moduleSettings({ ttl: 'forever' }).ttl).toBe(FOREVER_MS);
  });

  it.each([
    [{ tll: 5 }, /`tll` is not an option; the options are .*ttl/],
    [{ local: { max: 5 } }, /`local.max` is not an option/],
    [{ ttl: 0 }, /`ttl` must be a duration above zero.*got 0/],
    [{ ttl: '-5s' }, /`ttl` must be a duration above zero/],
    [{ ttl: '1h30m' }, /`ttl` must be .*got "1h30m"/],
    [{ ttl: Infinity }, /`ttl` must be .*'forever'/],
    [{ jitter: 1 }, /`jitter` must be a share/],
    [{ mode: 'of' }, /`mode` must be one of 'on', 'bypass', 'off'/],
    [{ origin: { concurrency: 0 } }, /`origin.concurrency` must be a whole number of at least 1/],
    [{ scope: 'tenant' }, /`scope` must be a function/],
    [{ redis: undefined }, /`redis` is empty, probably an unset variable/],
    [{ redis: '' }, /`redis` is empty/],
    [{ redis: 'redis://localhost' }, /`prefix` is required with Redis/],
    [{ redis: 'redis://localhost', prefix: '{shop}' }, /`prefix` must be .*braces/],
    [{ redis: { url: 'redis://elsewhere' }, prefix: 'shop' }, /`redis` must be a URL/],
    [{ redis: { host: undefined }, prefix: 'shop' }, /`redis` must be a URL/],
    [{ redis: { cluster: [] }, prefix: 'shop' }, /`redis` must be a URL/],
    [{ lock: { servers: ['a:1', 'b:1'] } }, /`lock.servers` must be an odd number/],
    [{ lock: { servers: ['a:1'] } }, /`lock.servers` needs `redis`/],
    ['redis://localhost', /must be an object/],
  ])('refuse %j by name', (options, message) => {
    expect(() => moduleSettings(options)).toThrow(message);
  });

  it.each([
    { redis: 'http://user:hunter2@localhost', prefix: 'shop' },
    { redis: 'redis://user:hunter2/#@localhost', prefix: 'shop' },
    { lock: { servers: 'redis://user:hunter2@localhost' } },
    { url: 'redis://user:hunter2@localhost' },
    { prefix: 'redis://user:hunter2@localhost {' },
    'redis://user:hunter2@localhost',
  ])('keep the password in %j out of the error', (options) => {
    expect(() => moduleSettings(options)).toThrow(/^CachingModule: (?!.*hunter2)/s);
  });

  it('need the embedded store to be asked for in production', () => {
    vi.stubEnv('NODE_ENV', 'production');
    expect(() => moduleSettings({})).toThrow(/`redis` is required in production/);
    expect(moduleSettings({ redis: false }).redis).toBe(false);
  });

  it("name no Redis with mode 'off', even if the variable is unset", () => {
    vi.stubEnv('NODE_ENV', 'production');
    expect(moduleSettings({ mode: 'off', redis: undefined }).redis).toBeUndefined();
    expect(moduleSettings({ mode: 'off', redis: 'redis://localhost' }).redis).toBeUndefined();
  });
});

describe('forRootAsync', () => {
  @Injectable()
  class Settings {
    createCachingOptions() {
      return Promise.resolve({ mode: 'bypass' as const });
    }
  }

  @Module({ providers: [Settings], exports: [Settings] })
  class SettingsModule {}

  it.each([
    ['useClass', { useClass: Settings }],
    ['useExisting', { imports: [SettingsModule], useExisting: Settings }],
    [
      'useFactory',
      {
        imports: [SettingsModule],
        inject: [Settings],
        useFactory: (settings: Settings) => settings.createCachingOptions(),
      },
    ],
  ])('takes its options from %s', async (_, options) => {
    const app = await Test.createTestingModule({
      imports: [CachingModule.forRootAsync(options)],
    }).compile();
    onTestFinished(() => app.close());
    const load = vi.fn(() => 1);
    await app.get(CacheService).getOrLoad('a', 1, load);
    await app.get(CacheService).getOrLoad('a', 1, load);
    expect(load).toHaveBeenCalledTimes(2);
  });

  it('stops start-up for an invalid option', async () => {
    const module = CachingModule.forRootAsync({ useFactory: () => ({ ttl: -1 }) });
    await expect(Test.createTestingModule({ imports: [module] }).compile()).rejects.toThrow(
      '`ttl`',
    );
  });
});
