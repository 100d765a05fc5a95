import { EventEmitter } from 'node:events';
import { Readable } from 'node:stream';
import { StreamableFile } from '@nestjs/common';
import { Decimal } from 'decimal.js';
import fc from 'fast-check';
import { of } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { UncacheableValueError, UnreadableValueError } from '../../lib/codec/value.js';
import { anyValue, nested, newCodec, ObjectId, SEEDED } from './fixtures.js';

const secrets = new WeakMap<object, string>();

class Vault {
  secret() {
    return secrets.get(this);
  }
}

class Model {
  getDataValue() {
    return 1;
  }
}

describe('a value that cannot be restored', () => {
  it.each<[string, unknown, string]>([
    ['a function', () => 1, 'is a function'],
    ['a symbol', Symbol('s'), 'is a symbol'],
    ['a symbol property', { [Symbol('s')]: 1 }, 'symbol property'],
    ['an array with a symbol property', Object.assign([], { [Symbol('s')]: 1 }), 'symbol property'],
    ['#private fields', new ObjectId('a'), '#private'],
    ['inherited #private fields', new (class extends ObjectId {})('a'), '#private'],
    ['state in a WeakMap', new Vault(), '#private'],
    ['a proxy', new Proxy({}, {}), 'proxy'],
    ['a promise', Promise.resolve(), 'promise'],
    ['a stream', Readable.from([]), 'stream'],
    ['an Observable', of(1), 'stream'],
    ['an event emitter', new EventEmitter(), 'event emitter'],
    ['an ORM model', new Model(), 'Sequelize'],
    ['a WeakMap', new WeakMap(), 'internal slots'],
    ['a boxed number', Object(1), 'internal slots'],
    ['an Array subclass', new (class Rows extends Array {})(), 'Rows'],
    ['a Map subclass', new (class Index extends Map {})(), 'Index'],
    ['a Date subclass', new (class Day extends Date {})(), 'Day'],
    ['an iterator', [].values(), 'no class'],
    ['inherited data', Object.create({ a: 1 }), 'no class'],
    ['a Date with a property', Object.assign(new Date(), { zone: 'UTC' }), 'added properties'],
    [
      'a Buffer with a property',
      Object.assign(Buffer.from('a'), { mime: 'x' }),
      'added properties',
    ],
  ])('is refused with its path and the remedy: %s', (_, part, reason) => {
    const encode = () => newCodec().encode({ items: [1, { 'the part': part }] });
    expect(encode).toThrow(UncacheableValueError);
    expect(encode).toThrow(expect.objectContaining({ path: 'value.items[1]["the part"]' }));
    expect(encode).toThrow(new RegExp(`${reason}.*\`types\``));
  });

  it('is refused for an own accessor', () => {
    const value = Object.defineProperty({}, 'now', { get: Date.now, enumerable: true });
    expect(() => newCodec().encode(value)).toThrow('value.now is an accessor');
  });

  it('is refused for a decimal with no codec', () => {
    expect(() => newCodec().encode({ price: new Decimal(1) })).toThrow('value.price');
  });

  it('is refused for a file response', () => {
    expect(() => newCodec().encode(new StreamableFile(Buffer.from('a')))).toThrow(
      UncacheableValueError,
    );
  });

  it('is refused past the depth limit', () => {
    expect(() => newCodec().encode(nested(501))).toThrow('more than 500 levels');
  });

  it.each<[string, unknown]>([
    ['text', 'x'.repeat(9 << 20)],
    ['bytes', Buffer.alloc(9 << 20)],
    ['one text many times', new Array<string>(100_000).fill('x'.repeat(1 << 20))],
  ])('is refused past 8 MiB of %s', (_, value) => {
    expect(() => newCodec().encode(value)).toThrow('maxValueBytes');
  });

  it('is refused one byte past the size limit, and not before', () => {
    fc.assert(
      fc.property(anyValue, (value) => {
        const { length } = newCodec().encode(value);
        expect(newCodec([], length).encode(value)).toHaveLength(length);
        expect(() => newCodec([], length - 1).encode(value)).toThrow('maxValueBytes');
      }),
      SEEDED,
    );
  });
});

describe.each(['decode', 'copier', 'frozen'] as const)('%s of bad bytes', (method) => {
  const codec = newCodec();

  it.each(['', '{"id":1,"name":"written by another library"}'])(
    'rejects the foreign %j',
    (text) => {
      expect(() => codec[method](Buffer.from(text))).toThrow(UnreadableValueError);
    },
  );

  it('rejects any truncated or extended value', () => {
    fc.assert(
      fc.property(anyValue, fc.nat(), (value, cut) => {
        const bytes = codec.encode(value);
        expect(() => codec[method](bytes.subarray(0, cut % bytes.length))).toThrow(
          UnreadableValueError,
        );
        expect(() => codec[method](Buffer.concat([bytes, Buffer.of(0)]))).toThrow(
          UnreadableValueError,
        );
      }),
      SEEDED,
    );
  });

  it('throws nothing else for a changed byte', () => {
    const errors: unknown[] = [];
    for (const [value, at, byte] of fc.sample(fc.tuple(anyValue, fc.nat(), fc.nat(255)), SEEDED)) {
      const bytes = codec.encode(value);
      bytes[at % bytes.length] = byte;
      try {
        codec[method](bytes);
      } catch (error) {
        errors.push(error);
      }
    }
    expect(errors.length).toBeGreaterThan(100);
    expect(errors.filter((error) => !(error instanceof UnreadableValueError))).toEqual([]);
  });
});
