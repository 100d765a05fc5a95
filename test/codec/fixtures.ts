import { Decimal } from 'decimal.js';
import fc from 'fast-check';
import { TypeRegistry, ValueCodec, type CacheType, type TypeCodec } from '../../lib/codec/value.js';

export const SEEDED = { seed: 20_270_104, numRuns: 500 };

/** Enough uses of a shape for it to be compiled, and for a copier to be planned again. */
export const HOT = 300;

export class Point {
  constructor(
    public x: unknown,
    public y: unknown = 0,
  ) {}
}

export class ObjectId {
  readonly #hex: string;

  constructor(hex: string) {
    this.#hex = hex;
  }

  toHexString() {
    return this.#hex;
  }
}

export const objectIdCodec: TypeCodec<ObjectId, string> = {
  type: ObjectId,
  encode: (id) => id.toHexString(),
  decode: (hex) => new ObjectId(hex),
};

export const decimalCodec: TypeCodec<Decimal, string> = {
  type: Decimal,
  name: 'decimal',
  encode: (decimal) => decimal.valueOf(),
  decode: (text) => new Decimal(text),
};

/** A new class on each call, all with one name and one source. */
export const twinClass = () =>
  class User {
    id = 1;
  };

/** A codec that has learned nothing, as in a process that has just started. */
export const newCodec = (types: CacheType[] = [], maxBytes?: number) =>
  new ValueCodec(new TypeRegistry(types), { maxBytes });

/** What each kind of hit gives for a value, before and after its shapes are compiled. */
export function hits<T>(value: T, codec = newCodec()): T[] {
  const bytes = codec.encode(value);
  const copy = codec.copier(bytes);
  const cold = [codec.decode(bytes), copy()];
  for (let call = 0; call < HOT; call++) copy();
  return [...cold, codec.decode(bytes), copy(), codec.copier(bytes)()] as T[];
}

export function nested(depth: number): unknown {
  return depth === 0 ? 1 : { inner: nested(depth - 1) };
}

/** Any UTF-16 text, lone surrogates included. */
export const anyText = fc.oneof(
  fc.string(),
  fc.constantFrom(
    '__proto__',
    'constructor',
    'length',
    '',
    '0',
    '7',
    'null',
    '"',
    '\n',
    '~',
    '%41',
  ),
  fc.string({ unit: fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code)) }),
);

export const { anyValue } = fc.letrec((tie) => {
  const part = tie('anyValue');
  const few = { maxLength: 4 };
  const entries = fc.array(fc.tuple(anyText, part), few);
  return {
    anyValue: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(
        fc.constantFrom(undefined, null, true, false, -0),
        fc.integer(),
        fc.double(),
        fc.bigInt(),
        anyText,
        fc.date({ noInvalidDate: true }),
        fc.uint8Array().map((bytes) => Buffer.from(bytes)),
        fc.int16Array(),
      ),
      fc.array(part, few),
      fc.sparseArray(part, few),
      entries.map((list) => Object.fromEntries(list)),
      fc.array(fc.tuple(part, part), few).map((list) => new Map(list)),
      fc.array(part, few).map((list) => new Set(list)),
      fc.tuple(part, part).map(([x, y]) => new Point(x, y)),
    ),
  };
});
