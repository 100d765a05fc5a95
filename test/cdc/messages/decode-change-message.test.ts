import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { decodeChangeMessage } from '../../../lib/cdc/messages/decode-change-message.js';

const table = 'shop.items';
const decode = (value: unknown, key?: unknown, fullOldRows = false) =>
  decodeChangeMessage({ value: Buffer.from(JSON.stringify(value)), key }, { fullOldRows });
const canal = (fields: object) => ({
  database: 'shop',
  table: 'items',
  isDdl: false,
  mysqlType: { id: 'bigint(20) unsigned', code: 'varchar(10)' },
  sql: '',
  data: null,
  old: null,
  ...fields,
});
const mysql = { connector: 'mysql', db: 'shop', table: 'items' };
const postgres = { connector: 'postgresql', db: 'main', schema: 'shop', table: 'items' };

describe('Canal', () => {
  it('completes each partial old row from its new row', () => {
    const data = [
      { id: '1', code: '007' },
      { id: '3', code: 'b' },
    ];
    expect(decode(canal({ type: 'UPDATE', data, old: [{ code: null }, { id: '2' }] }))).toEqual([
      { kind: 'row', table, before: { id: 1, code: null }, after: { id: 1, code: '007' } },
      { kind: 'row', table, before: { id: 2, code: 'b' }, after: { id: 3, code: 'b' } },
    ]);
  });

  it('knows nothing of an old row that was not sent', () => {
    expect(decode(canal({ type: 'UPDATE', data: [{ id: '1' }] }))).toEqual([
      { kind: 'row', table, before: {}, after: { id: 1 } },
    ]);
  });

  it('gives a deleted row as the old one, with integers exact and unpadded', () => {
    const data = [{ id: '00042' }, { id: '18446744073709551615' }];
    expect(decode(canal({ type: 'DELETE', data }))).toEqual([
      { kind: 'row', table, before: { id: 42 } },
      { kind: 'row', table, before: { id: '18446744073709551615' } },
    ]);
  });

  it('gives DDL as its table and its text, which may name further tables', () => {
    const sql = 'RENAME TABLE items TO old_items, new_items TO items';
    expect(decode(canal({ type: 'RENAME', isDdl: true, sql }))).toEqual([
      { kind: 'table', table },
      { kind: 'statement', schema: 'shop', sql },
    ]);
  });

  it('gives a change without rows as a statement, but not the mere text of one with rows', () => {
    const sql = 'DELETE FROM items';
    expect(decode(canal({ type: 'DELETE', sql }))).toEqual([
      { kind: 'statement', schema: 'shop', sql },
    ]);
    expect(decode(canal({ type: 'QUERY', sql }))).toEqual([]);
  });
});

describe('Debezium', () => {
  const [before, after] = [{ id: 1 }, { id: 2 }];

  it.each([
    ['c', null, after, { kind: 'row', table, after }],
    ['r', null, after, { kind: 'row', table, after }],
    ['u', before, after, { kind: 'row', table, before, after }],
    ['d', before, null, { kind: 'row', table, before }],
    ['t', null, null, { kind: 'table', table }],
  ])('reads op %s with and without the schema envelope', (op, before, after, change) => {
    const payload = { op, before, after, source: mysql };
    expect(decode(payload)).toEqual([change]);
    expect(decode({ schema: { type: 'struct' }, payload })).toEqual([change]);
  });

  it.each([
    null,
    { schema: null, payload: null },
    { ts_ms: 1 },
    { status: 'END', id: '571:53195832', event_count: 2 },
    { op: 'm', source: { ...postgres, schema: '', table: '' }, message: { prefix: 'a' } },
  ])('finds no change in %j', (value) => {
    expect(decodeChangeMessage({ value })).toEqual([]);
  });

  it('reads a schema change', () => {
    const ddl = 'ALTER TABLE items ADD price int';
    expect(decode({ source: mysql, databaseName: 'shop', ddl, tableChanges: [] })).toEqual([
      { kind: 'table', table },
      { kind: 'statement', schema: 'shop', sql: ddl },
    ]);
  });

  it('keeps any 64-bit id exact, and leaves digits in text alone', () => {
    const ids = fc.bigInt(-(2n ** 63n), 2n ** 64n);
    const property = fc.property(ids, fc.string(), (id, text) => {
      const note = `${text}": ${id}\\`;
      const value = `{"op":"c","source":${JSON.stringify(mysql)},"after":{"note":${JSON.stringify(note)},"id":${id},"rate":0.12345678901234567}}`;
      const [{ after }] = decodeChangeMessage({ value }) as any;
      expect([String(after.id), after.note, typeof after.rate]).toEqual([`${id}`, note, 'number']);
    });
    fc.assert(property, { seed: 1 });
  });

  it('treats an id that another parser has rounded as unknown', () => {
    const value = { op: 'c', source: mysql, after: { id: 2 ** 60, owner: 1 } };
    expect(decodeChangeMessage({ value })).toEqual([{ kind: 'row', table, after: { owner: 1 } }]);
  });

  it.each([
    ['AP//////////', '0', '18446744073709551615'],
    ['MDk=', '2', '123.45'],
    ['+w==', '3', '-0.005'],
  ])('decodes the decimal %s when the schema is sent', (id, scale, text) => {
    const column = {
      field: 'id',
      name: 'org.apache.kafka.connect.data.Decimal',
      parameters: { scale },
    };
    const schema = { fields: [{ field: 'after', fields: [column] }] };
    expect(decode({ schema, payload: { op: 'c', source: mysql, after: { id } } })).toMatchObject([
      { after: { id: text } },
    ]);
  });

  describe('from PostgreSQL', () => {
    const key = JSON.stringify({ schema: {}, payload: { id: 1 } });
    const row = { id: 1, owner: 0 };

    it('takes the key of an update that has no old row as unchanged', () => {
      const update = { op: 'u', source: postgres, before: null, after: row };
      expect(decode(update, key)).toEqual([{ kind: 'row', table, before: { id: 1 }, after: row }]);
      expect(decode(update)).toEqual([{ kind: 'row', table, before: {}, after: row }]);
    });

    it('trusts the other columns of an old row only when told to', () => {
      const deletion = { op: 'd', source: postgres, before: row, after: null };
      expect(decode(deletion, key)).toEqual([{ kind: 'row', table, before: { id: 1 } }]);
      expect(decode(deletion, key, true)).toEqual([{ kind: 'row', table, before: row }]);
    });

    it('never gives the placeholder of an unchanged large value', () => {
      const after = { id: 1, body: '__debezium_unavailable_value' };
      const update = { op: 'u', source: postgres, after };
      expect(decode(update, key)).toEqual([
        { kind: 'row', table, before: { id: 1 }, after: { id: 1 } },
      ]);
      expect(decode({ ...update, before: { id: 1, body: 'a' } }, key, true)).toMatchObject([
        { after: { body: 'a' } },
      ]);
    });
  });
});

describe('a message that cannot be read', () => {
  it.each([
    ['{"secret": ', undefined, /not JSON/],
    ['\0\0\0\0\u0001avro', undefined, /not JSON/],
    ['[1]', undefined, /not a JSON object/],
    [{}, undefined, /neither/],
    [{ id: 1, status: 'END', __op: 'u' }, undefined, /neither/],
    [undefined, undefined, /\{ value, key \}/],
    [canal({ type: 'UPDATE' }), table, /"data"/],
    [canal({ type: 'MERGE', data: [{}] }), table, /"type"/],
    [{ op: 'x', source: mysql }, table, /"op"/],
    [{ op: 'c', source: mysql, after: 'text' }, table, /not an object/],
  ])('is a gap, as narrow as it can be: %j', (value, table, reason) => {
    const changes = decodeChangeMessage({ value });
    expect(changes).toEqual([{ kind: 'gap', table, problem: expect.stringMatching(reason) }]);
    expect(JSON.stringify(changes)).not.toContain('secret');
  });

  it('is a gap wherever it was cut off', () => {
    const text = JSON.stringify(canal({ type: 'INSERT', data: [{ id: '1' }] }));
    for (let length = 1; length < text.length; length++) {
      expect(decodeChangeMessage({ value: text.slice(0, length) })).toMatchObject([
        { kind: 'gap' },
      ]);
    }
  });

  it('is not one that only has a byte order mark and line breaks', () => {
    const value = `\uFEFF${JSON.stringify(canal({ type: 'insert', data: [{ id: '1' }] }), null, 2)}\r\n`;
    expect(decodeChangeMessage({ value })).toEqual([{ kind: 'row', table, after: { id: 1 } }]);
  });
});
