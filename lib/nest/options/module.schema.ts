import * as v from 'valibot';
import { type CacheType, DEFAULT_MAX_VALUE_BYTES } from '../../codec/value.js';
import type { RedisConnection } from '../../store/redis/connect.js';
import {
  callback,
  delay,
  duration,
  field,
  flagOr,
  integer,
  number,
  oneOf,
  options,
  parse,
} from './fields.js';
import { entryFields, lockFields, writeFields } from './shared.schema.js';

/** Its messages never show the value, which may hold a password. */
const connection = v.pipe(
  v.unknown(),
  v.transform((value) => (typeof value === 'string' ? withLowerCaseScheme(value.trim()) : value)),
  v.check(
    isConnection,
    'must be a URL such as redis://127.0.0.1:6379 (with special characters of a password ' +
      'percent-encoded), ioredis options, { cluster: [{ host, port }] } or an ioredis client',
  ),
  v.transform((value) => value as RedisConnection),
);

const schema = options({
  ...entryFields,
  ...writeFields,
  redis: v.optional(v.lazy((value) => (value === false ? v.literal(false) : connection))),
  prefix: v.optional(
    field('1 to 100 characters, without spaces or braces', (value) =>
      typeof value === 'string' && /^[^\s{}]{1,100}$/.test(value.trim()) ? value.trim() : undefined,
    ),
  ),
  ttl: v.optional(duration, '5m'),
  local: v.optional(
    flagOr(
      options({
        maxEntries: v.optional(integer(1, 10_000_000)),
        maxBytes: v.optional(integer(1)),
        admission: v.optional(oneOf('frequency', 'lru')),
      }),
    ),
    true,
  ),
  timeout: v.optional(
    options({ read: v.optional(duration, 250), write: v.optional(duration, '2s') }),
    {},
  ),
  scope: v.optional(callback),
  enterScope: v.optional(callback),
  types: v.optional(
    field('a list of classes and codecs', (value) =>
      Array.isArray(value) ? (value as CacheType[]) : undefined,
    ),
    [],
  ),
  maxValueBytes: v.optional(integer(1, 256 * 1024 * 1024), DEFAULT_MAX_VALUE_BYTES),
  mode: v.optional(oneOf('on', 'bypass', 'off'), 'on'),
  lock: v.optional(
    options({
      ...lockFields,
      servers: v.optional(
        v.pipe(
          v.array(connection, 'must be a list of Redis servers'),
          v.check(
            ({ length }) => length % 2 === 1,
            'must be an odd number of servers, or a vote can tie',
          ),
        ),
      ),
    }),
    {},
  ),
  queue: v.optional(
    options({
      maxJobs: v.optional(integer(1), 100_000),
      attempts: v.optional(integer(1), 5),
      concurrency: v.optional(integer(1), 4),
      drain: v.optional(delay, '2s'),
    }),
    {},
  ),
  leases: v.optional(
    options({
      membership: v.optional(duration, '1s'),
      fence: v.optional(duration, '10s'),
      fill: v.optional(duration, '3s'),
    }),
    {},
  ),
  audit: v.optional(
    number('a share from 0 to 1', (n) => n >= 0 && n <= 1),
    0,
  ),
});

/** The module's options, validated. Durations are milliseconds. */
export type ModuleSettings = v.InferOutput<typeof schema>;

/** Validates the module's options. With `mode: 'off'` the result names no Redis. */
export function moduleSettings(given: unknown = {}): ModuleSettings {
  const fail = (problem: string): never => {
    throw new TypeError(`CachingModule: ${problem}`);
  };
  const { redis, ...rest } = (given ?? {}) as { redis?: unknown };
  const settings = parse(schema, typeof given === 'object' ? rest : given, 'CachingModule');
  if (settings.mode === 'off')
    return { ...settings, lock: { ...settings.lock, servers: undefined } };

  const isMentioned = Object.hasOwn(given ?? {}, 'redis');
  if (isMentioned && (redis ?? '') === '') {
    fail(
      '`redis` is empty, probably an unset variable. For the embedded store, say `redis: false`',
    );
  }
  if (!isMentioned && isProduction()) {
    fail(
      '`redis` is required in production. For the embedded one-process store, say `redis: false`',
    );
  }
  settings.redis = parse(schema, { redis }, 'CachingModule').redis;
  if (settings.redis && settings.prefix === undefined) {
    fail(
      "`prefix` is required with Redis, such as the app's name. Apps that share entries share it",
    );
  }
  if (!settings.redis && settings.lock.servers) fail('`lock.servers` needs `redis`');
  return settings;
}

function withLowerCaseScheme(url: string): string {
  return url.replace(/^rediss?:/i, (scheme) => scheme.toLowerCase());
}

function isConnection(value: unknown): boolean {
  if (typeof value === 'string') {
    return /^rediss?:\/\//.test(value)
      ? /^\/?\d*$/.test(URL.parse(value)?.pathname ?? '?')
      : /^(\/.+|[\w.-]+:\d+)$/.test(value);
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return false;
  if ('duplicate' in value) return 'isCluster' in value;
  if ('cluster' in value) return Array.isArray(value.cluster) && value.cluster.length > 0;
  // ioredis would ignore these, and quietly connect to localhost.
  return !('url' in value) && !('host' in value && !value.host);
}

/** Whether `NODE_ENV` says so. */
export function isProduction(): boolean {
  return process.env.NODE_ENV?.trim().toLowerCase() === 'production';
}
