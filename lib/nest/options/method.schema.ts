import * as v from 'valibot';
import {
  callback,
  callbackOr,
  duration,
  field,
  flag,
  flagOr,
  integer,
  name,
  number,
  oneOf,
  options,
  tags,
} from './fields.js';
import { entryFields, lockFields, writeFields } from './shared.schema.js';

const readerFields = {
  ...entryFields,
  name: v.optional(name),
  key: v.optional(callback),
  vary: v.optional(callback),
  tags: v.optional(callbackOr(tags)),
  ttl: v.optional(callbackOr(duration)),
  unless: v.optional(callback),
  version: v.optional(callback),
  acceptKey: v.optional(callback),
  absent: v.optional(callback),
  frozen: v.optional(flag),
  local: v.optional(flag),
  scope: v.optional(
    callbackOr(field('a function or false', (value) => (value === false ? value : undefined))),
  ),
  mode: v.optional(oneOf('on', 'bypass')),
  bloom: v.optional(
    options({
      capacity: integer(1, 1_000_000_000),
      errorRate: v.optional(
        number('a share from 0.000000001 to 0.5', (n) => n >= 1e-9 && n <= 0.5),
        0.001,
      ),
      source: callback,
      allScopes: v.optional(flag),
      rebuild: v.optional(duration, '1h'),
    }),
  ),
};

/** The options of `@Cached`. */
export const cachedSchema = options(readerFields);

/** The options of a reader, validated. */
export type ReaderSettings = v.InferOutput<typeof cachedSchema>;

/** The options of `@CachedMany`. */
export const cachedManySchema = options({ ...readerFields, keyOf: callback });

/** The options of `@HotKey`. */
export const hotKeySchema = options({
  ...readerFields,
  refresh: v.optional(duration, '30s'),
  idle: v.optional(duration),
  maxKeys: v.optional(integer(1, 100_000), 1000),
  warm: v.optional(
    field('a list of argument lists, such as [[]] or [[1], [2]]', (value) =>
      Array.isArray(value) && value.every(Array.isArray) ? (value as unknown[][]) : undefined,
    ),
    [],
  ),
});

/** The options of `CacheService`'s reads. */
export const loadSchema = v.omit(cachedSchema, [
  'name',
  'key',
  'vary',
  'bloom',
  'origin',
  'refreshAhead',
]);

const keys = field('a list of keys', (value) =>
  Array.isArray(value) || value instanceof Set ? [...(value as Iterable<unknown>)] : undefined,
);

const invalidationFields = {
  ...writeFields,
  name: v.optional(name),
  all: v.optional(flag),
  resultKey: v.optional(callback),
  resultTags: v.optional(callback),
  forgetVersion: v.optional(flag),
  reload: v.optional(oneOf('always', 'if-hot')),
  lock: v.optional(flagOr(options(lockFields))),
};

const invalidation = v.pipe(
  options({
    ...invalidationFields,
    key: v.optional(v.unknown()),
    keys: v.optional(callbackOr(keys)),
    tags: v.optional(callbackOr(tags)),
  }),
  v.rawCheck(({ dataset, addIssue }) => {
    if (!dataset.typed) return;
    const given = dataset.value;
    const namesKeys = [given.key, given.keys, given.resultKey].some((each) => each !== undefined);
    if ('key' in given && given.key === undefined) {
      addIssue({ message: '`key` is undefined' });
    } else if (given.name === undefined && (namesKeys || given.all)) {
      addIssue({ message: '`name` is required, to say which cache the keys are in' });
    } else if (given.name !== undefined && !namesKeys && !given.all) {
      addIssue({ message: '`name` needs `key`, `keys`, `resultKey` or `all: true`' });
    } else if (given.name === undefined && !given.tags && !given.resultTags) {
      addIssue({ message: 'it needs a `name` with its keys, or `tags`' });
    }
  }),
);

/** One target of a write, validated. */
export type InvalidationSettings = v.InferOutput<typeof invalidation>;

/** The targets of `@Invalidate`, `cache.write` and `cache.invalidate`: one, or a list. */
export const invalidationsSchema = v.lazy((value) =>
  Array.isArray(value)
    ? v.array(invalidation)
    : v.pipe(
        invalidation,
        v.transform((one) => [one]),
      ),
);

/** The options beside the targets of `cache.write` and `cache.invalidate`. */
export const writeSchema = v.pick(options(invalidationFields), [
  ...(['whenUnavailable', 'consistency', 'strategy', 'settle'] as const),
  ...(['reload', 'lock', 'forgetVersion'] as const),
]);

/** The options of `@CachePut`. */
export const cachePutSchema = options({
  ...writeFields,
  name,
  key: v.optional(callback),
  version: callback,
  ttl: readerFields.ttl,
  tags: readerFields.tags,
  scope: readerFields.scope,
  schemaVersion: readerFields.schemaVersion,
  lock: invalidationFields.lock,
});

/** The options of `@Locked`. */
export const lockedSchema = options({
  ...lockFields,
  name: v.optional(name),
  key: v.optional(callback),
});

/** The options of `cache.withLock`. */
export const withLockSchema = options({
  ...lockFields,
  signal: v.optional(v.instance(AbortSignal, 'must be an AbortSignal')),
});
