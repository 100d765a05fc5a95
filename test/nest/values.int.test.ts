import { ClassSerializerInterceptor, NotFoundException } from '@nestjs/common';
import { APP_INTERCEPTOR } from '@nestjs/core';
import { Cached, InjectCacheRedis } from 'nestjs-breakwater';
import type { Redis } from 'ioredis';
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { CACHE_RUNTIME } from '../../lib/nest/tokens.js';
import { startRedis } from '../support/servers/index.js';
import { gate, PLATFORMS, provide, serve, start, type AppOptions } from './app.js';
import { Editor, Teams, VALUES, Values } from './values.fixture.js';

let redis: Awaited<ReturnType<typeof startRedis>>;
beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis.stop());

/** A slow machine must not pass for an outage. */
const onRedis = (options: AppOptions['caching'] = {}) => ({
  redis: redis.url,
  prefix: randomUUID(),
  timeout: { read: '30s', write: '30s' },
  ...options,
});

function otherProcess(prefix: string, ...args: string[]) {
  const script = fileURLToPath(new URL('values.process.ts', import.meta.url));
  return promisify(execFile)(process.execPath, [
    '--import',
    'tsx',
    script,
    redis.url,
    prefix,
    ...args,
  ]);
}

function serveTeams(platform: (typeof PLATFORMS)[number], caching: AppOptions['caching']) {
  const providers = [{ provide: APP_INTERCEPTOR, useClass: ClassSerializerInterceptor }];
  return serve(platform, { controllers: [Teams], providers, caching });
}

const PUBLIC_TEAM = '{"members":[{"name":"ann"}]}';

describe.each([
  ['the embedded store', () => ({})],
  ['memory over Redis', () => onRedis()],
  ['Redis alone', () => onRedis({ local: false })],
])('from %s', (_, caching) => {
  it('each kind of value comes back as itself, after one load', async () => {
    const values = await provide(Values, caching());
    for (const [kind, value] of Object.entries(VALUES)) {
      const reads = [await values.find(kind), await values.find(kind), await values.find(kind)];
      expect(reads, kind).toStrictEqual([value, value, value]);
    }
    expect(values.loads).toBe(Object.keys(VALUES).length);
  });

  it.each(PLATFORMS)('an excluded field never appears on %s', async (platform) => {
    const { app, get } = await serveTeams(platform, caching());
    for (let read = 0; read < 3; read++) expect((await get('/teams/1')).text).toBe(PUBLIC_TEAM);
    expect(app.get(Teams).loads).toBe(1);
  });

  class Money {
    #cents = 150;
    get cents() {
      return this.#cents;
    }
  }
  it.each([
    ['private fields', () => new Money()],
    ['a function', () => ({ cents: 150, format() {} })],
  ])('a value with %s is returned uncached, with one warning', async (_, price) => {
    class Prices {
      loads = 0;
      @Cached()
      async find() {
        return { load: ++this.loads, price: price() };
      }
    }
    const app = await start({ providers: [Prices], caching: caching() });
    await app.get(Prices).find();
    const second = await app.get(Prices).find();
    expect([second.load, second.price.cents]).toEqual([2, 150]);
    expect(app.logs.filter((line) => /value\.price.*codec/.test(line))).toHaveLength(1);
  });

  it('no caller sees what another does to its value, even on one load', async () => {
    const { open, opened } = gate();
    class Lists {
      loads = 0;
      @Cached()
      async all() {
        this.loads++;
        await opened;
        return [{ n: 2 }, { n: 1 }];
      }
    }
    const lists = await provide(Lists, caching());
    const readAndSpoil = async () => {
      const list = await lists.all();
      const seen = JSON.stringify(list);
      list.sort((a, b) => a.n - b.n)[0]!.n = 0;
      return seen;
    };
    const together = Promise.all([readAndSpoil(), readAndSpoil(), readAndSpoil()]);
    open();
    const seen = [...(await together), await readAndSpoil(), await readAndSpoil()];
    expect(seen).toEqual(Array(5).fill('[{"n":2},{"n":1}]'));
    expect(lists.loads).toBe(1);
  });

  it('30 callers share one failure, unwrapped, and the next loads at once', async () => {
    const failure = new RangeError('The database is down');
    const { open, opened } = gate();
    class Flaky {
      loads = 0;
      @Cached()
      async find() {
        if (++this.loads > 1) return 'recovered';
        await opened;
        throw failure;
      }
    }
    // A lease that was left behind would outlast the test.
    const flaky = await provide(Flaky, { ...caching(), leases: { fill: '1h', membership: '1m' } });
    const errors = Promise.all(Array.from({ length: 30 }, () => flaky.find().catch((e) => e)));
    await expect.poll(() => flaky.loads).toBe(1);
    open();
    expect(new Set(await errors)).toEqual(new Set([failure]));
    expect([await flaky.find(), flaky.loads]).toEqual(['recovered', 2]);
  });

  it('a NotFoundException is thrown to 30 callers and to the next, after one load', async () => {
    const values = await provide(Values, caching());
    const read = () => values.find('missing').catch((error: unknown) => error);
    for (const error of [...(await Promise.all(Array.from({ length: 30 }, read))), await read()]) {
      expect(error).toBeInstanceOf(NotFoundException);
      expect(error).toMatchObject({ message: 'No such value', status: 404 });
    }
    expect(values.loads).toBe(1);
  });
});

describe('from another process', () => {
  const prefix = randomUUID();
  beforeAll(async () => {
    await otherProcess(prefix);
  });

  it('each kind of value comes back as itself, with no load', async () => {
    const values = await provide(Values, onRedis({ prefix }));
    for (const [kind, value] of Object.entries(VALUES)) {
      expect(await values.find(kind), kind).toStrictEqual(value);
    }
    expect(values.loads).toBe(0);
  });

  it.each(PLATFORMS)('an entity of a class not met yet is a miss on %s', async (platform) => {
    const { app, get } = await serveTeams(platform, onRedis({ prefix }));
    const path = `/teams/${PLATFORMS.indexOf(platform) + 1}`;
    expect([(await get(path)).text, (await get(path)).text]).toEqual([PUBLIC_TEAM, PUBLIC_TEAM]);
    expect(app.get(Teams).loads).toBe(1);
  });

  it('a worker that has only @Invalidate reaches this one’s memory', async () => {
    const caching = onRedis();
    const values = await provide(Values, caching);
    const both = () => Promise.all([values.find('zero'), values.find('digits')]);
    await both();
    await otherProcess(caching.prefix, 'zero');
    await both();
    expect(values.loads).toBe(3);
  });
});

it('an instance that has learnt a class reads other instances’ entities', async () => {
  const caching = onRedis();
  const [one, other] = [await serveTeams('express', caching), await serveTeams('express', caching)];
  await one.get('/teams/1');
  await other.get('/teams/2');
  expect((await other.get('/teams/1')).text).toBe(PUBLIC_TEAM);
  expect(other.app.get(Teams).loads).toBe(1);
});

it.each([
  ['truncated', (entry: Buffer) => entry.subarray(0, -2)],
  ['foreign', () => Buffer.from('{"value":"from another library"}')],
])('a %s entry is a counted miss, and is replaced', async (_, damage) => {
  const caching = onRedis({ local: false });
  const app = await start({ providers: [Values], caching });
  const values = app.get(Values);
  const text = await values.find('date-like text');

  for (const key of await redis.admin.keys(`${caching.prefix}*`)) {
    const entry = (await redis.admin.type(key)) === 'string' && (await redis.admin.getBuffer(key));
    if (entry && entry.includes(text as string)) await redis.admin.set(key, damage(entry));
  }

  expect([await values.find('date-like text'), await values.find('date-like text')]).toEqual([
    text,
    text,
  ]);
  expect(values.loads).toBe(2);
  expect(app.get(CACHE_RUNTIME).engine.cache('value').counters.unreadable).toBe(1);
});

it('two releases keep their own entries, and a write reaches both', async () => {
  const caching = onRedis();
  const [old, next] = [
    await start({ providers: [Values, Editor], caching: { ...caching, schemaVersion: 1 } }),
    await start({ providers: [Values], caching: { ...caching, schemaVersion: 2 } }),
  ];
  const loadsAfterReading = async () => {
    for (const app of [old, next, old, next]) await app.get(Values).find('zero');
    return [old.get(Values).loads, next.get(Values).loads];
  };
  expect(await loadsAfterReading()).toEqual([1, 1]);
  await old.get(Editor).edit('zero');
  expect(await loadsAfterReading()).toEqual([2, 2]);
});

it('@InjectCacheRedis() gives a client of the same Redis', async () => {
  class Visits {
    constructor(@InjectCacheRedis() readonly client: Redis) {}
  }
  await (await provide(Visits, onRedis())).client.set('visits', '7');
  expect(await redis.admin.get('visits')).toBe('7');
});
