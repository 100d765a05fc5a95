import * as v from 'valibot';
import { integer, oneOf, options } from '../../nest/options/fields.js';
import type { Row } from '../change.js';
import { textSchema } from '../sources/connection.js';

/** What a change to a table's row invalidates. Callbacks run for the old row and for the new one. */
export interface TableRule {
  /** The cache. It goes with `key`, `keys` or `all`. */
  name?: string;
  /** The row's key in that cache. */
  key?: (row: Row) => unknown;
  /** The row's keys in that cache: several, or none. */
  keys?: (row: Row) => readonly unknown[];
  /** Any change drops the whole cache. */
  all?: true;
  tags?: readonly string[] | ((row: Row) => readonly string[]);
  /**
   * The caches whose entries carry the tags that a `tags` callback gives. They are dropped when a
   * change has no row to call it with. Without this list, every cache is.
   */
  taggedCaches?: readonly string[];
  /**
   * Drops the whole cache when more keys than this (at most 1,000) wait at once, so that a bulk
   * update does not delay the changes behind it. By default every key is dropped singly.
   */
  maxKeys?: number;
  /** Loads dropped entries again through the queue: all of them, or only the hot ones. */
  reload?: 'always' | 'if-hot';
}

/** Rules by `schema.table`, which is `database.table` in MySQL. */
export type TableRules = Readonly<Record<string, TableRule | readonly TableRule[]>>;

const callback = <Callback>(): v.GenericSchema<Callback, Callback> =>
  v.custom((input) => typeof input === 'function', 'must be a function of the row');
const names = v.array(textSchema, 'must be a list of text');

const ruleSchema = v.pipe(
  options({
    name: v.optional(textSchema),
    key: v.optional(callback<(row: Row) => unknown>()),
    keys: v.optional(callback<(row: Row) => readonly unknown[]>()),
    all: v.optional(v.literal(true, 'can only be true')),
    tags: v.optional(
      v.union([names, callback<(row: Row) => readonly string[]>()], 'must be a list or a function'),
    ),
    taggedCaches: v.optional(v.pipe(names, v.nonEmpty('is empty'))),
    maxKeys: v.optional(integer(1, 1000)),
    reload: v.optional(oneOf('always', 'if-hot')),
  }),
  v.check((rule) => Boolean(rule.name ?? rule.tags), 'needs a name or tags'),
  v.check(
    (rule) => [rule.key, rule.keys, rule.all].filter(Boolean).length === (rule.name ? 1 : 0),
    'needs a name together with exactly one of key, keys and all',
  ),
  v.check((rule) => !rule.reload || Boolean(rule.key ?? rule.keys), 'needs a key to reload'),
);

/** Checks {@link TableRules}, and gives each table a list. */
export const tableRulesSchema: v.GenericSchema<unknown, Record<string, TableRule[]>> = v.pipe(
  v.record(
    v.pipe(
      v.string(),
      v.transform((name) => name.replace(/["`]/g, '')),
      v.regex(
        /^[^.]+\.[^.]+$/,
        "must be schema.table, such as 'public.products' or 'shop.products'",
      ),
    ),
    v.pipe(
      v.unknown(),
      v.transform((rules) => [rules].flat()),
      v.array(ruleSchema),
      v.nonEmpty('has no rule'),
    ),
    'must be an object of rules by table',
  ),
  v.check((tables) => Object.keys(tables).length > 0, 'is empty'),
);
