import { IncomingMessage } from 'node:http';
import { Socket } from 'node:net';
import { parse } from 'node:querystring';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { digest, KeyEncodingError, keyId, signature } from '../../lib/codec/key.js';
import { TypeRegistry } from '../../lib/codec/value.js';
import {
  anyText,
  anyValue,
  nested,
  newCodec,
  ObjectId,
  objectIdCodec,
  Point,
  SEEDED,
  twinClass,
} from './fixtures.js';

const types = new TypeRegistry([objectIdCodec]);
const distinct = (texts: string[]) => new Set(texts).size;

describe('keyId', () => {
  it('is readable for ordinary keys', () => {
    expect([7, 'user@x.org', { shop: 'eu', id: 7 }].map((key) => keyId(key))).toEqual([
      '7',
      'user@x.org',
      '(id=7,shop=eu)',
    ]);
  });

  it.each<unknown[]>([
    [7, 7n, '7'],
    [0, -0, '0'],
    [true, 'true'],
    [10n ** 200n, `1${'0'.repeat(200)}`],
    [new Date(0), '1970-01-01T00:00:00.000Z'],
    [new ObjectId('65a1'), '65a1'],
    [new URL('https://example.com/'), 'https://example.com/'],
    [{ x: 7, y: 0 }, { y: '0', x: 7n, z: undefined }, new Point('7'), parse('y=0&x=7')],
    [new Set([1, 2]), new Set(['2', '1'])],
  ])('is the same for every spelling of %o', (...keys) => {
    expect(distinct(keys.map((key) => keyId(key, types)))).toBe(1);
  });

  it('keeps other keys apart', () => {
    const long = 'x'.repeat(200);
    const keys = [
      ...[
        undefined,
        'undefined',
        '~',
        null,
        'null',
        '~null',
        '',
        '~empty',
        '07',
        7,
        'A',
        'a',
        '%41',
        '\ud800',
        '\ud801',
      ],
      ...[
        [],
        {},
        [7],
        '[7]',
        [[7]],
        [undefined],
        ['a,b'],
        ['a', 'b'],
        { a: 1 },
        '(a=1)',
        { a: null },
        new Set([7]),
      ],
      ...[
        Buffer.from('a'),
        'YQ',
        new Date(NaN),
        long,
        `${long}y`,
        keyId(long),
        `#${digest(long)}`.slice(1),
      ],
    ];
    expect(distinct(keys.map((key) => keyId(key)))).toBe(keys.length);
  });

  it('keeps any texts apart', () => {
    const texts = [...new Set(fc.sample(anyText, { ...SEEDED, numRuns: 5000 }))];
    expect(distinct(texts.map((text) => keyId(text)))).toBe(texts.length);
  });

  it('is always safe in a Redis key name', () => {
    fc.assert(
      fc.property(anyValue, (key) => {
        expect(keyId(key)).toMatch(/^[!-9;-z~]{1,128}$/);
      }),
      SEEDED,
    );
  });
});

describe('signature', () => {
  const [First, Second] = [twinClass(), twinClass()];
  const sparse = new Array<unknown>(1);

  it.each<unknown[]>([
    [7, '7', 7n, [7], new Date(7)],
    [0, -0, NaN, null, undefined, 'null', false, ''],
    [['a:b', 'c'], ['a', 'b:c'], ['a","b:c']],
    [{ filter: { price: { lt: 5 } } }, { filter: { price: { gt: 5 } } }],
    [new Set([1]), new Set([2]), new Set([1, 2]), new Set([2, 1]), [1]],
    [{}, { a: undefined }, Object.defineProperty({}, 'a', { value: 1 })],
    [[], [undefined], sparse, Object.assign([], { a: 1 })],
    [Buffer.from('a'), Uint8Array.of(97), Int8Array.of(97), 'YQ'],
    [/a/, /a/i, new URL('a:b'), 'a:b', new URLSearchParams('a=1'), new URLSearchParams('a=2')],
    [{ x: 1, y: 0 }, new Point(1)],
    [new First(), new Second()],
    [new ObjectId('1'), new ObjectId('2'), '1'],
    [`${'x'.repeat(300)}\ud800`, `${'x'.repeat(300)}\ud801`],
  ])('tells %o from its neighbours', (...values) => {
    expect(distinct(values.map((value) => signature([value], types)))).toBe(values.length);
  });

  it('ignores the order of a query, and the parser that made it', () => {
    const fromFastify: unknown = Object.assign(Object.create(Object.create(null) as object), {
      b: '2',
      a: '1',
    });
    const queries = [parse('a=1&b=2'), parse('b=2&a=1'), { a: '1', b: '2' }, fromFastify];
    expect(distinct(queries.map((query) => signature([query])))).toBe(1);
  });

  it('ignores the order of any properties', () => {
    fc.assert(
      fc.property(fc.uniqueArray(anyText, { maxLength: 30, size: 'max' }), (names) => {
        const entries = names.map((name) => [name, name] as const);
        expect(signature(Object.fromEntries(entries.toReversed()))).toBe(
          signature(Object.fromEntries(entries)),
        );
      }),
      SEEDED,
    );
  });

  it('is the same for a copy in another process', () => {
    const codec = newCodec();
    fc.assert(
      fc.property(anyValue, (value) => {
        const text = signature(value);
        expect(signature(codec.decode(codec.encode(value)), new TypeRegistry())).toBe(text);
        expect(text.length).toBeLessThanOrEqual(256);
      }),
      SEEDED,
    );
  });

  it('is shared only by equal values', () => {
    const seen = new Map<string, unknown>();
    for (const value of fc.sample(anyValue, { ...SEEDED, numRuns: 5000 })) {
      const text = signature(value);
      if (seen.has(text)) expect(isDeepStrictEqual(seen.get(text), value), text).toBe(true);
      seen.set(text, value);
    }
    expect(seen.size).toBeGreaterThan(2000);
  });
});

it.each([keyId, signature])('tells registered symbols by their name (%#)', (encode) => {
  const operator = (mark: unknown) => encode({ '@instanceof': mark, ids: [1, 2] }, types);
  expect(operator(Symbol.for('In'))).toBe(operator(Symbol.for('In')));
  const marks = [Symbol.for('In'), Symbol.for('Any'), 'In', 'Symbol(In)', '~Symbol(In)'];
  expect(distinct(marks.map(operator))).toBe(marks.length);
});

describe.each([keyId, signature])('what cannot be encoded (%#)', (encode) => {
  const circular: Record<string, unknown> = {};
  circular.self = circular;
  let doubling: unknown = 1;
  for (let level = 0; level < 50; level++) doubling = [doubling, doubling];

  it.each<[string, unknown, string]>([
    ['a function', () => 1, 'key.part is a function'],
    ['a symbol', Symbol('s'), 'key.part is a symbol'],
    ['a symbol property', { [Symbol('gt')]: 5 }, 'key.part has the symbol property Symbol(gt)'],
    ['a cycle', circular, 'key.part.self is a circular reference'],
    ['a promise', Promise.resolve(), 'key.part is a promise'],
    ['a request', new IncomingMessage(new Socket()), 'key.part is a stream'],
    ['#private fields', new ObjectId('1'), '#private fields'],
    ['internal slots', new WeakSet(), 'internal slots'],
    ['deep nesting', nested(64), 'more than 64 levels'],
    ['too many parts', doubling, 'parts in a key'],
    ['too much text', 'x'.repeat(5 << 20), 'characters in a key'],
  ])('is an error that names it: %s', (_, part, message) => {
    const attempt = () => encode({ part });
    expect(attempt).toThrow(KeyEncodingError);
    expect(attempt).toThrow(message);
    expect(attempt).toThrow('`key` and `vary`');
  });
});

it('gives the path within an argument list', () => {
  expect(() => signature([1, { done: () => 1 }])).toThrow(
    expect.objectContaining({ path: 'arguments[1].done' }),
  );
});

describe('digest', () => {
  it('is the start of a SHA-256', () => {
    expect(digest('abc')).toBe('ungWv48Bz-pBQUDeXa4iI7');
  });

  it('tells lone surrogates apart', () => {
    expect(distinct(['\ud800', '\ud801', '\ufffd'].map(digest))).toBe(3);
  });
});
