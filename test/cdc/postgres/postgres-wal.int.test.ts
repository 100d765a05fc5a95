import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import * as catalog from '../../../lib/cdc/postgres/postgres-catalog.js';
import { postgresWal } from '../../../lib/cdc/postgres/postgres-wal.js';
import { type PostgresServer, startPostgres, until } from '../../support/servers/index.js';
import { follow, followFromNow, problemsOf } from '../support/follow.js';
import { startInstance } from '../support/instance.js';

let server: PostgresServer;
const sql = async (text: string) => (await server.admin.query(text)).rows;
const source = (options = {}) => postgresWal({ ...server.options, ...options });
const table = 'public.items';
const inserted = (id: number) => ({ kind: 'row', table, after: { id: String(id), owner: 1 } });
const slotIsFree = () =>
  until(
    'the slot is free',
    async () => !(await sql('SELECT FROM pg_replication_slots WHERE active')).length,
  );
const dropSlots = async () => {
  await slotIsFree();
  await sql('SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots');
};

async function setSystem(name: string, value: string) {
  await sql(`ALTER SYSTEM SET ${name} = '${value}'`);
  await sql('SELECT pg_reload_conf()');
  await until('it applies', async () => (await sql(`SHOW ${name}`))[0][name] === value);
}

beforeAll(async () => {
  server = await startPostgres();
});
afterAll(() => server.stop());
beforeEach(async () => {
  await dropSlots();
  await sql(`DROP PUBLICATION IF EXISTS breakwater; DROP TABLE IF EXISTS items, others CASCADE;
    CREATE TABLE items (id bigint PRIMARY KEY, owner int); CREATE TABLE others (id int PRIMARY KEY)`);
});

describe('reading', () => {
  it('starts with a silent gap, and gives only the known columns of old rows', async () => {
    const reader = follow(postgresWal(server.url), ['Public.ITEMS']);
    expect(await reader.next()).toEqual([{ kind: 'gap' }]);
    await sql(`INSERT INTO items VALUES (9223372036854775807, 1); UPDATE items SET owner = 2;
      UPDATE items SET id = 9007199254740993; DELETE FROM items; TRUNCATE items`);
    const [first, second] = ['9223372036854775807', '9007199254740993'];
    expect((await reader.next(5)).slice(0, 5)).toEqual([
      { kind: 'row', table, after: { id: first, owner: 1 } },
      { kind: 'row', table, before: { id: first }, after: { id: first, owner: 2 } },
      { kind: 'row', table, before: { id: first }, after: { id: second, owner: 2 } },
      { kind: 'row', table, before: { id: second } },
      { kind: 'table', table },
    ]);
  });

  it('gives whole old rows with REPLICA IDENTITY FULL', async () => {
    await sql('ALTER TABLE items REPLICA IDENTITY FULL; INSERT INTO items VALUES (1, 1)');
    const reader = await followFromNow(source(), table);
    await sql('UPDATE items SET owner = 2');
    expect(await reader.next()).toMatchObject([{ before: { owner: 1 }, after: { owner: 2 } }]);
  });

  it('reports partitions under their table, and notices when one is dropped', async () => {
    await sql(`DROP TABLE items;
      CREATE TABLE items (id bigint PRIMARY KEY, owner int) PARTITION BY RANGE (id);
      CREATE TABLE first_items PARTITION OF items FOR VALUES FROM (0) TO (10)`);
    const reader = await followFromNow(source(), table);
    await sql('INSERT INTO items VALUES (1, 1)');
    expect(await reader.next()).toEqual([inserted(1)]);
    await sql('DROP TABLE first_items');
    expect(await reader.next()).toEqual([{ kind: 'table', table }]);
  });

  it('notices migrations, which are not in the log, and follows a replaced table', async () => {
    const reader = await followFromNow(source(), table);
    await sql('ALTER TABLE items ALTER owner TYPE int USING owner + 1');
    expect(await reader.next()).toEqual([{ kind: 'table', table }]);
    await sql('DROP TABLE items; CREATE TABLE items (id bigint PRIMARY KEY, owner int)');
    expect(await reader.next()).toEqual([{ kind: 'table', table }]);
    await sql('INSERT INTO items VALUES (1, 1)');
    expect(await reader.next()).toEqual([inserted(1)]);
  });

  it('never publishes a table whose updates would then fail, and reads on', async () => {
    const reader = await followFromNow(source(), table, 'public.others');
    await sql('DROP TABLE others; CREATE TABLE others (id int)');
    expect(await reader.next(2)).toContainEqual({
      kind: 'gap',
      table: 'public.others',
      problem: expect.stringContaining('REPLICA IDENTITY FULL'),
    });
    await sql('UPDATE others SET id = 1; INSERT INTO items VALUES (1, 1)');
    await expect.poll(() => reader.changes).toContainEqual(inserted(1));
  });

  it('holds a change back until other sessions can see it', async () => {
    const asked = vi.spyOn(catalog, 'areVisible');
    onTestFinished(() => asked.mockRestore());
    const reader = await followFromNow(source(), table);
    // The commit is logged, and then waits for a standby that does not exist.
    await setSystem('synchronous_standby_names', 'absent');
    onTestFinished(() => setSystem('synchronous_standby_names', ''));
    await sql('CHECKPOINT');
    const insert = sql('INSERT INTO items VALUES (1, 1)');

    await until(
      'the reader has asked twice',
      () => asked.mock.calls.length > 1 || reader.changes.length > 0,
    );
    expect(await sql('SELECT * FROM items')).toEqual([]);
    expect(reader.changes).toEqual([]);
    await setSystem('synchronous_standby_names', '');
    await insert;
    expect(await reader.next()).toEqual([inserted(1)]);
  });

  it('lets the server forget its log while only other tables change', async () => {
    await followFromNow(source(), table);
    await sql('INSERT INTO others VALUES (1)');
    const [{ lsn }] = await sql('SELECT pg_current_wal_lsn() AS lsn');
    const passed = `SELECT FROM pg_replication_slots WHERE confirmed_flush_lsn >= '${lsn}'`;
    await expect.poll(() => sql(passed)).toHaveLength(1);
  });
});

describe('resuming', () => {
  async function stopped() {
    const reader = await followFromNow(source(), table);
    await reader.stop();
    await slotIsFree();
    return reader.position;
  }

  it('gives again a transaction that commits right behind the last confirmed one', async () => {
    const reader = await followFromNow(source(), table);
    const slow = await server.admin.connect();
    await slow.query('BEGIN; INSERT INTO items VALUES (2, 1)');
    await sql('INSERT INTO items VALUES (1, 1)');
    expect(await reader.next()).toEqual([inserted(1)]);

    let release = () => {};
    reader.gate = new Promise<void>((resolve) => (release = resolve));
    await slow.query('COMMIT').finally(() => slow.release());
    expect(await reader.next()).toEqual([inserted(2)]);
    const stopping = reader.stop();
    release();
    await stopping;
    await slotIsFree();
    expect(await follow(source(), [table], reader.position).next()).toEqual([inserted(2)]);
  });

  it('notices a migration that ran while nobody was reading', async () => {
    const position = await stopped();
    await sql('ALTER TABLE items ADD price int DEFAULT 5');
    expect(await follow(source(), [table], position).next()).toEqual([{ kind: 'table', table }]);
  });

  it.each([
    ['dropped', dropSlots],
    [
      'read by someone else',
      () =>
        sql(
          'SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) FROM pg_replication_slots',
        ),
    ],
  ])('reports a gap and goes on when the slot was %s', async (_how, lose) => {
    const position = await stopped();
    await sql('INSERT INTO items VALUES (1, 1)');
    await lose();
    const reader = follow(source(), [table], position);
    expect(await reader.next()).toEqual([{ kind: 'gap', problem: expect.stringMatching(/slot/) }]);
    await sql('INSERT INTO items VALUES (2, 1)');
    expect(await reader.next()).toEqual([inserted(2)]);
  });

  it('recovers from a publication that was dropped', async () => {
    const position = await stopped();
    await sql('DROP PUBLICATION breakwater');
    await sql('INSERT INTO items VALUES (1, 1)');
    const failing = follow(source(), [table], position);
    await until('it fails', () => failing.failure);
    const reader = follow(source(), [table], failing.position);
    expect(await reader.next()).toMatchObject([{ kind: 'gap' }]);
    await sql('INSERT INTO items VALUES (2, 1)');
    expect(await reader.next()).toEqual([inserted(2)]);
  });
});

describe('the lag', () => {
  async function holdSlot() {
    const holder = await followFromNow(source({ slot: 'wanted' }), table);
    await expect.poll(() => sql('SELECT FROM pg_replication_slots WHERE active')).toHaveLength(1);
    return () => holder.stop();
  }

  async function fillSlots() {
    await sql(`SELECT pg_create_physical_replication_slot('other_' || n)
      FROM generate_series(1, current_setting('max_replication_slots')::int) AS n`);
    return dropSlots;
  }

  it.each([
    ['another reader holds the slot', holdSlot],
    ['the server has no slot left', fillSlots],
  ])('runs from the first failure while %s', async (_why, obstruct) => {
    const clear = await obstruct();
    const tables = { [table]: { name: 'item', all: true as const } };
    const { app, cdc, reports } = await startInstance({
      cdc: { source: source({ slot: 'wanted' }), tables },
    });
    onTestFinished(() => app.close());
    await until('it has failed', () => reports.length > 0);
    const [failedBy, failures] = [Date.now(), reports.length];
    await until('it has failed again', () => reports.length > failures + 1);
    const failingMs = Date.now() - failedBy;
    expect(cdc.status().lagMs).toBeGreaterThanOrEqual(failingMs);

    await clear();
    await expect.poll(() => cdc.status()).toEqual({ reading: true, lagMs: 0 });
  });
});

describe('start-up checks', () => {
  it('pass for a rule that reads only the primary key, and create nothing', async () => {
    expect(await problemsOf(source(), table, 'id')).toBe('none');
    expect(
      await sql('SELECT FROM pg_publication UNION ALL SELECT FROM pg_replication_slots'),
    ).toEqual([]);
  });

  it('ask for REPLICA IDENTITY FULL only where a rule needs it', async () => {
    expect(await problemsOf(source(), table, 'id', 'owner')).toMatch(
      /reads owner,.*ALTER TABLE public.items REPLICA IDENTITY FULL/,
    );
    await sql('ALTER TABLE items REPLICA IDENTITY FULL');
    expect(await problemsOf(source(), table, 'id', 'owner')).toBe('none');
  });

  it.each([
    ['ALTER TABLE items DROP CONSTRAINT items_pkey', /no replica identity/],
    ['ALTER TABLE items SET UNLOGGED', /unlogged/],
    ['ALTER TABLE items RENAME id TO item_id', /reads "id", but its rows have item_id, owner/],
    ['DROP TABLE items', /no table public.items/],
    ["CREATE PUBLICATION breakwater WITH (publish = 'insert')", /SET \(publish = /],
  ])('name the problem after: %s', async (statement, advice) => {
    await sql(statement);
    expect(await problemsOf(source(), table, 'id')).toMatch(advice);
  });

  it('name wal_level', async () => {
    const other = await startPostgres({ settings: { wal_level: 'replica' } });
    onTestFinished(() => other.stop());
    expect(await problemsOf(postgresWal(other.url), table)).toMatch(
      /wal_level=logical \(it is replica\)/,
    );
  });

  it('lead a user without privileges to a setup that works', async () => {
    await sql('CREATE ROLE follower LOGIN');
    const follower = source({ user: 'follower' });
    const [, statement] = /owner run: (.*)/.exec(await problemsOf(follower, table))!;
    await sql(statement!);
    expect(await problemsOf(follower, table)).toMatch(/^CdcSetupError[^]*REPLICATION/);
    await sql('ALTER ROLE follower REPLICATION');
    expect(await problemsOf(follower, table)).toBe('none');

    const reader = await followFromNow(follower, table);
    await sql('INSERT INTO items VALUES (1, 1)');
    expect(await reader.next()).toEqual([inserted(1)]);
  });
});
