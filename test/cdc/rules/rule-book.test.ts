import { describe, expect, it } from 'vitest';
import type { Change } from '../../../lib/cdc/change.js';
import type { DropPlan } from '../../../lib/cdc/rules/drop-plan.js';
import { RuleBook } from '../../../lib/cdc/rules/rule-book.js';
import type { TableRule } from '../../../lib/cdc/rules/table-rule.js';

const table = 'shop.items';
const byId: TableRule = { name: 'item', key: (row) => row.id };
const byOwner: TableRule = { tags: (row) => [`owner:${row.owner}`] };
const update: Change = {
  kind: 'row',
  table,
  before: { id: 1, owner: 7 },
  after: { id: 2, owner: 8 },
};

function plan(rules: TableRule[], ...changes: Change[]) {
  const others = [{ name: 'other', key: byId.key }];
  const [made] = new RuleBook({ ' Shop . Items': rules, 'shop.others': others }).plans(
    changes,
  ) as Iterable<DropPlan> as [DropPlan];
  return {
    keys: [...made.keys].flatMap(([rule, keys]) => [...keys].map((key) => `${rule.name}/${key}`)),
    tags: [...made.tags],
    caches: made.everything ? 'everything' : [...made.caches],
    problems: [...made.problems.values()].map(({ message, error }) => `${message}: ${error}`),
  };
}
const nothing = { keys: [], tags: [], caches: [], problems: [] };

describe('a row', () => {
  it('counts as it was and as it is, and each key and tag once', () => {
    expect(plan([{ ...byId, tags: ['all'] }, byOwner], update, update)).toEqual({
      ...nothing,
      keys: ['item/1', 'item/2'],
      tags: ['all', 'owner:7', 'owner:8'],
    });
  });

  it('may give several keys, or none, or its whole cache', () => {
    const keys: TableRule = { name: 'item', keys: (row) => (row.id === 1 ? [] : ['a', 'b']) };
    expect(plan([keys, { name: 'list', all: true }], update)).toEqual({
      ...nothing,
      keys: ['item/a', 'item/b'],
      caches: ['list'],
    });
  });

  it('drops its whole cache once there are more keys than maxKeys, but keeps its tags', () => {
    const rule = { ...byId, ...byOwner };
    expect(plan([{ ...rule, maxKeys: 2 }], update).caches).toEqual([]);
    expect(plan([{ ...rule, maxKeys: 1 }], update, update)).toEqual({
      ...nothing,
      caches: ['item'],
      tags: ['owner:7', 'owner:8'],
    });
  });

  it('has its keys and tags in one plan, however many plans a batch needs', () => {
    const rows = Array.from({ length: 6000 }, (_, id): Change => ({
      kind: 'row',
      table,
      after: { id, owner: id },
    }));
    const plans = [...new RuleBook({ [table]: [byId, byOwner] }).plans(rows)];
    const keys = plans.map((each) => [...each.keys.get(byId)!].map((id) => `owner:${id}`));
    expect(plans.length).toBeGreaterThan(1);
    expect(keys).toEqual(plans.map((each) => [...each.tags]));
    expect(keys.flat()).toHaveLength(rows.length);
  });

  it('of a table without rules drops nothing', () => {
    expect(plan([byId], { ...update, table: 'shop.logs' })).toEqual(nothing);
  });

  it('that lacks a column drops whole only the rule that reads it', () => {
    const partial = { ...update, before: { id: 1 } };
    expect(plan([byId, { ...byOwner, taggedCaches: ['page'] }], partial)).toEqual({
      ...nothing,
      keys: ['item/1', 'item/2'],
      caches: ['page'],
      problems: [expect.stringContaining('did not carry the column "owner"')],
    });
  });

  it.each<TableRule['keys']>([
    (row) => ('owner' in row ? [row.owner] : []),
    (row) => (Object.hasOwn(row, 'owner') ? [row.owner] : []),
  ])('that lacks a column drops whole a rule that tests for it: %s', (keys) => {
    const rule = { name: 'owner', keys };
    expect(new RuleBook({ [table]: [rule] }).tables[0]!.columns).toEqual(['owner']);
    expect(plan([rule], update).keys).toEqual(['owner/7', 'owner/8']);
    for (const before of [{ id: 1 }, { id: 1, owner: undefined }]) {
      expect(plan([rule], { ...update, before }).caches).toEqual(['owner']);
    }
  });

  it.each<[Partial<TableRule>, string]>([
    [{ key: (row) => JSON.parse(`{${row.id}`) }, 'JSON'],
    [{ key: () => undefined }, 'undefined for a key'],
    [{ key: () => Promise.reject(new Error('late')) }, 'synchronous'],
    [{ keys: (row) => row.id }, 'an array'],
  ])('whose rule fails drops the cache and is reported once: %o', (rule, reason) => {
    expect(plan([{ name: 'item', ...rule }], update, update)).toEqual({
      ...nothing,
      caches: ['item'],
      problems: [expect.stringContaining(reason)],
    });
  });
});

describe('a change without rows', () => {
  it('drops the caches and fixed tags of its table', () => {
    expect(plan([{ ...byId, tags: ['all'] }], { kind: 'table', table })).toEqual({
      ...nothing,
      caches: ['item'],
      tags: ['all'],
    });
  });

  it('drops everything when nothing says which caches carry the tags', () => {
    expect(plan([byOwner], { kind: 'table', table }).caches).toBe('everything');
  });

  it('drops every mapped cache after a gap, unless the gap names its table', () => {
    expect(plan([byId], { kind: 'gap' })).toEqual({ ...nothing, caches: ['item', 'other'] });
    expect(plan([byId], { kind: 'gap', table, problem: 'torn' })).toEqual({
      ...nothing,
      caches: ['item'],
      problems: [expect.stringContaining('torn')],
    });
    expect(plan([byId], { kind: 'gap', table: 'shop.logs', problem: 'torn' })).toEqual(nothing);
  });

  it.each([
    ['TRUNCATE items', 'shop', ['item']],
    ['/* tool */ truncate table `SHOP`.`Items`', 'elsewhere', ['item']],
    ['/*!40000 ALTER TABLE `items` DISABLE KEYS */', 'shop', ['item']],
    ['RENAME TABLE items TO _items_old, others TO items', 'shop', ['item', 'other']],
    ['DROP DATABASE IF EXISTS shop', '', ['item', 'other']],
    ["XA COMMIT X'61',X'',1", '', ['item', 'other']],
    ['TRUNCATE items', 'elsewhere', []],
    ['TRUNCATE order_items', 'shop', []],
    ['-- nightly\nANALYZE TABLE items', 'shop', []],
  ])('%j in %j drops %j', (sql, schema, caches) => {
    expect(plan([byId], { kind: 'statement', sql, schema }).caches).toEqual(caches);
  });
});

it('learns which columns the rules read, also from one that fails on a made-up row', () => {
  const fragile: TableRule = { name: 'x', key: (row) => row.made.getTime() };
  expect(new RuleBook({ [table]: [byId, byOwner, fragile] }).tables).toEqual([
    { name: table, columns: ['id', 'owner', 'made'] },
  ]);
});
