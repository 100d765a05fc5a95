import { Socket } from 'node:net';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import * as flavours from '../../../lib/cdc/mysql/binlog-flavour.js';
import { mysqlBinlog } from '../../../lib/cdc/mysql/mysql-binlog.js';
import { SILENCE_MS } from '../../../lib/cdc/sources/connection.js';
import { type MariaDbServer, startMariaDb, until } from '../../support/servers/index.js';
import { follow, followFromNow, problemsOf } from '../support/follow.js';

let server: MariaDbServer;
const sql = (text: string) => server.admin.query(text);
const source = (options = {}) => mysqlBinlog({ ...server.options, ...options });
const table = 'test.items';
const inserted = (id: number) => ({ kind: 'row', table, after: { id, owner: 1 } });

async function setGlobal(name: string, value: string) {
  const [[{ was }]] = (await sql(`SELECT CAST(@@GLOBAL.${name} AS CHAR) AS was`)) as any;
  await sql(`SET GLOBAL ${name} = ${value}`);
  onTestFinished(async () => void (await sql(`SET GLOBAL ${name} = ${was}`)));
}

/** Runs statements on a connection of their own, whose session settings then go with it. */
async function inSession(text: string) {
  const connection = await server.admin.getConnection();
  await connection.query(text).finally(() => connection.destroy());
}

beforeAll(async () => {
  server = await startMariaDb();
  await sql(`DELETE FROM mysql.global_priv WHERE User = ''; FLUSH PRIVILEGES`);
});
afterAll(() => server.stop());
beforeEach(async () => {
  await sql(`DROP TABLE IF EXISTS items, owners, teams;
    CREATE TABLE items (id BIGINT UNSIGNED PRIMARY KEY, owner INT)`);
});

describe('reading', () => {
  it('starts with a silent gap, then gives old and new rows with exact 64-bit ids', async () => {
    const reader = follow(mysqlBinlog(server.url), ['Test.ITEMS']);
    expect(await reader.next()).toEqual([{ kind: 'gap' }]);
    await sql(`INSERT INTO items VALUES (18446744073709551615, 1);
      UPDATE items SET id = 9007199254740993; DELETE FROM items`);
    const first = { id: '18446744073709551615', owner: 1 };
    const second = { id: '9007199254740993', owner: 1 };
    expect(await reader.next(3)).toEqual([
      { kind: 'row', table, after: first },
      { kind: 'row', table, before: first, after: second },
      { kind: 'row', table, before: second },
    ]);
  });

  it('gives TRUNCATE, and what a session logs as text, as statements', async () => {
    const reader = await followFromNow(source(), table);
    await inSession(
      `TRUNCATE items; SET binlog_format = STATEMENT; INSERT INTO items VALUES (1, 1)`,
    );
    expect(await reader.next(2)).toEqual([
      { kind: 'statement', schema: 'test', sql: 'TRUNCATE items' },
      { kind: 'statement', schema: 'test', sql: 'INSERT INTO items VALUES (1, 1)' },
    ]);
  });

  it('does not pass off the columns that a minimal row image left out as null', async () => {
    await sql('INSERT INTO items VALUES (1, 1)');
    const reader = await followFromNow(source(), table);
    await inSession('SET binlog_row_image = MINIMAL; UPDATE items SET owner = 2');
    expect(await reader.next()).toEqual([
      { kind: 'row', table, before: { id: 1 }, after: { id: 1, owner: 2 } },
    ]);
  });

  it.each(['NO_LOG', 'FULL'])('gives a UUID as text with row metadata %s', async (metadata) => {
    await setGlobal('binlog_row_metadata', metadata);
    await sql('ALTER TABLE items DROP owner, ADD owner UUID');
    const reader = await followFromNow(source(), table);
    const owner = '123e4567-e89b-12d3-a456-426614174000';
    await sql(`INSERT INTO items VALUES (1, '${owner}')`);
    expect(await reader.next()).toEqual([{ kind: 'row', table, after: { id: 1, owner } }]);
  });

  it('holds a change back until other sessions can see it', async () => {
    const answers: boolean[] = [];
    const { flavourOf } = flavours;
    const spy = vi.spyOn(flavours, 'flavourOf').mockImplementation(async (db) => {
      const real = await flavourOf(db);
      const record = (visible: boolean) => (answers.push(visible), visible);
      return { ...real, isVisible: (mark) => real.isVisible(mark).then(record) };
    });
    onTestFinished(() => spy.mockRestore());
    const reader = await followFromNow(source(), table);
    // The commit is logged, and then waits for a semi-synchronous replica that does not exist.
    await setGlobal('rpl_semi_sync_master_wait_point', 'AFTER_SYNC');
    await setGlobal('rpl_semi_sync_master_timeout', '600000');
    await setGlobal('rpl_semi_sync_master_enabled', 'ON');
    const insert = sql('INSERT INTO items VALUES (1, 1)');

    await until(
      'the reader has asked twice',
      () => answers.length > 1 || reader.changes.length > 0,
    );
    expect((await sql('SELECT * FROM items'))[0]).toEqual([]);
    expect(reader.changes).toEqual([]);
    await sql('SET GLOBAL rpl_semi_sync_master_enabled = OFF');
    await insert;
    expect(await reader.next()).toEqual([inserted(1)]);
  });
});

describe('resuming', () => {
  async function readOneAndStop() {
    const reader = await followFromNow(source(), table);
    const start = reader.position;
    await sql('INSERT INTO items VALUES (1, 1)');
    await until('the position moves', () => reader.position !== start);
    await reader.stop();
    return reader.position;
  }

  it('goes on after the saved position, across a new binlog file and a restart', async () => {
    const position = await readOneAndStop();
    await sql(
      'INSERT INTO items VALUES (2, 1); FLUSH BINARY LOGS; INSERT INTO items VALUES (3, 1)',
    );
    await server.restart();
    expect(await follow(source(), [table], position).next(2)).toEqual([inserted(2), inserted(3)]);
  });

  it('reports a gap and goes on when the position was purged', async () => {
    const position = await readOneAndStop();
    await sql('INSERT INTO items VALUES (2, 1); FLUSH BINARY LOGS');
    await until('the old files are gone', async () => {
      await sql('PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY');
      return ((await sql('SHOW BINARY LOGS'))[0] as unknown[]).length === 1;
    });
    const reader = follow(source(), [table], position);
    expect(await reader.next()).toMatchObject([
      { kind: 'gap', problem: expect.stringMatching(/saved position/) },
    ]);
    await sql('INSERT INTO items VALUES (3, 1)');
    expect(await reader.next()).toEqual([inserted(3)]);
  });

  it('leaves a silent connection to be retried, with no gap', async () => {
    const timeouts = vi.spyOn(Socket.prototype, 'setTimeout');
    onTestFinished(() => timeouts.mockRestore());
    const reader = await followFromNow(source(), table);
    const socket = await until('the binlog is open', () => {
      const { calls, contexts } = timeouts.mock;
      return contexts[calls.findIndex(([ms]) => ms === SILENCE_MS)] as Socket | undefined;
    });
    socket!.emit('timeout');
    await expect(reader.next()).rejects.toThrow('Nothing was read');
  });

  it('gets past rows that a later migration made undecodable', async () => {
    const position = await readOneAndStop();
    await sql('INSERT INTO items VALUES (2, 1); ALTER TABLE items DROP COLUMN owner');
    const reader = follow(source(), [table], position);
    expect(await reader.next()).toMatchObject([{ kind: 'gap' }]);
    await sql('INSERT INTO items VALUES (3)');
    expect(await reader.next()).toEqual([{ kind: 'row', table, after: { id: 3 } }]);
  });
});

describe('cascading foreign keys', () => {
  const createParents = `CREATE TABLE teams (id INT PRIMARY KEY, title TEXT);
    CREATE TABLE owners (id INT PRIMARY KEY, team INT,
      CONSTRAINT of_team FOREIGN KEY (team) REFERENCES teams (id) ON DELETE CASCADE ON UPDATE CASCADE)`;
  const addKey = `ALTER TABLE items
    ADD CONSTRAINT of_owner FOREIGN KEY (owner) REFERENCES owners (id) ON DELETE SET NULL`;

  it('stop start-up, also for a user who can only read', async () => {
    await sql(`${createParents}; ${addKey}; CREATE USER viewer;
      GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO viewer; GRANT SELECT ON test.* TO viewer`);
    expect(await problemsOf(source({ user: 'viewer' }), table)).toMatch(
      /of_owner cascades from test.owners to test.items[^]*of_team cascades from test.teams/,
    );
    expect(await problemsOf(source({ user: 'viewer', cascades: 'drop' }), table)).toBe('none');
  });

  it('drop the table when a change of any ancestor may have fired them', async () => {
    await sql(`${createParents}; ${addKey}; INSERT INTO teams VALUES (1, 'a')`);
    const reader = await followFromNow(source({ cascades: 'drop' }), table);
    await sql("UPDATE teams SET title = 'b'");
    expect(await reader.next()).toMatchObject([{ kind: 'row' }]);
    for (const statement of ['UPDATE teams SET id = 2', 'DELETE FROM teams']) {
      await sql(statement);
      expect(await reader.next(2)).toMatchObject([{ kind: 'row' }, { kind: 'table', table }]);
    }
  });

  it('do not stop the stream while their parent is missing', async () => {
    await sql(`${createParents}; ${addKey}`);
    await inSession('SET foreign_key_checks = 0; DROP TABLE owners');
    const reader = await followFromNow(source(), table);
    await inSession('SET foreign_key_checks = 0; INSERT INTO items VALUES (1, 1)');
    expect(await reader.next()).toEqual([inserted(1)]);
  });

  it('are noticed when a migration adds one', async () => {
    await sql(`${createParents}; INSERT INTO owners VALUES (1, NULL)`);
    const reader = await followFromNow(source(), table);
    await sql(addKey);
    expect(await reader.next()).toMatchObject([{ kind: 'gap' }]);
    await sql('DELETE FROM owners');
    expect(await reader.next(2)).toContainEqual({ kind: 'table', table });
  });
});

describe('start-up checks', () => {
  it('pass on a server that is set up', async () => {
    expect(await problemsOf(source({ port: String(server.port) }), table, 'id')).toBe('none');
  });

  it('name every setting to change at once', async () => {
    await setGlobal('binlog_format', 'MIXED');
    await setGlobal('binlog_row_image', 'MINIMAL');
    expect(await problemsOf(source(), table)).toMatch(
      /^CdcSetupError[^]*binlog_format=ROW \(it is MIXED\)[^]*binlog_row_image=FULL/,
    );
  });

  it.each([
    [{ log_bin: false as const }, /log_bin=ON/],
    [{ binlog_ignore_db: 'test' }, /binlog_ignore_db leaves out test.items/],
  ])('refuse a server started with %o', async (settings, advice) => {
    const other = await startMariaDb({ settings });
    onTestFinished(() => other.stop());
    await other.admin.query('CREATE TABLE items (id INT)');
    expect(await problemsOf(mysqlBinlog(other.url), table)).toMatch(advice);
  });

  it('name a missing table and a misspelt column', async () => {
    expect(await problemsOf(source(), 'test.itmes')).toMatch(/no table test.itmes/);
    expect(await problemsOf(source(), table, 'ownerId')).toMatch(/"ownerId".* id, owner/);
  });

  it.each(['SLAVE', 'CLIENT'])(
    'name the grants when only REPLICATION %s is given',
    async (only) => {
      await sql(
        `CREATE USER ${only}_only; GRANT SELECT, REPLICATION ${only} ON *.* TO ${only}_only`,
      );
      expect(await problemsOf(source({ user: `${only}_only` }), table)).toMatch(
        /^CdcSetupError[^]*GRANT REPLICATION SLAVE, REPLICATION CLIENT/,
      );
    },
  );

  it('refuse a wrong password without repeating it', async () => {
    const problems = await problemsOf(source({ password: 'hunter2' }), table);
    expect(problems).toMatch(/^CdcSetupError/);
    expect(problems).not.toContain('hunter2');
  });
});
