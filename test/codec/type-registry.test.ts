import { Decimal } from 'decimal.js';
import { describe, expect, it } from 'vitest';
import {
  TypeRegistry,
  UnreadableValueError,
  ValueCodec,
  type CacheType,
  type TypeCodec,
} from '../../lib/codec/value.js';
import {
  decimalCodec,
  hits,
  HOT,
  newCodec,
  ObjectId,
  objectIdCodec,
  Point,
  twinClass,
} from './fixtures.js';

describe('classes in another process', () => {
  const bytes = newCodec().encode([new Point(1)]);

  it('are a miss until that process has encoded one', () => {
    const other = newCodec();
    expect(() => other.decode(bytes)).toThrow(UnreadableValueError);
    other.encode(new Point(2));
    expect(other.decode(bytes)).toStrictEqual([new Point(1)]);
  });

  it('are a hit at once when declared', () => {
    expect(newCodec([Point]).decode(bytes)).toStrictEqual([new Point(1)]);
  });

  it('are not taken for another class of the same name', () => {
    const namesake = class Point {
      latitude = 0;
    };
    expect(() => newCodec([namesake]).decode(bytes)).toThrow('has not met the class "Point#');
  });
});

describe('two classes with one name and one source', () => {
  const [First, Second] = [twinClass(), twinClass()];

  it('stay apart in one process', () => {
    for (const [first, second] of hits([new First(), new Second()])) {
      expect(first).toBeInstanceOf(First);
      expect(second).toBeInstanceOf(Second);
    }
  });

  it('stay apart in processes that met them in opposite orders', () => {
    const [here, there] = [newCodec(), newCodec()];
    const early = here.encode(new First());
    there.decode(there.encode(new Second()));
    there.encode(new First());
    expect(() => there.decode(early)).toThrow(UnreadableValueError);
  });

  it('stay apart in caches with their own forks', () => {
    const types = new TypeRegistry([Point]);
    const [users, admins] = [new ValueCodec(types.fork()), new ValueCodec(types.fork())];
    admins.encode(new Second());
    const bytes = newCodec().encode([new First(), new Point(1)]);
    expect(() => users.decode(bytes)).toThrow(UnreadableValueError);
    users.encode(new First());
    expect(users.decode(bytes)).toStrictEqual([new First(), new Point(1)]);
  });

  it('leave a declared class its id', () => {
    const codec = newCodec([First]);
    expect(codec.decode(codec.encode(new Second()))).toBeInstanceOf(Second);
    expect(codec.decode(newCodec([First]).encode(new First()))).toBeInstanceOf(First);
  });

  it('do not break a copier in use', () => {
    const codec = newCodec();
    const copy = codec.copier(codec.encode(new First()));
    codec.encode(new Second());
    for (let call = 0; call < HOT; call++) expect(copy()).toBeInstanceOf(First);
  });
});

describe('codecs', () => {
  const pointCodec = (overrides: Partial<TypeCodec<Point>>): TypeCodec<Point> => ({
    type: Point,
    encode: (point) => point.x,
    decode: (x) => new Point(x),
    ...overrides,
  });
  const fail = () => {
    throw new Error('out of range');
  };

  it('restore decimals and object ids', () => {
    const value = { price: new Decimal('0.10000000000000000001'), id: new ObjectId('65a1') };
    for (const hit of hits(value, newCodec([decimalCodec, objectIdCodec]))) {
      expect(hit.price.equals(value.price)).toBe(true);
      expect(hit.id.toHexString()).toBe('65a1');
    }
  });

  it('may use the value codec themselves', () => {
    const inner = newCodec();
    const codec = newCodec([
      pointCodec({
        encode: (point) => inner.encode(point.x),
        decode: (x) => new Point(inner.decode(x as Buffer)),
      }),
    ]);
    const value = [1, new Point([2, 3]), 4];
    expect(codec.decode(codec.encode(value))).toStrictEqual(value);
  });

  it('make a value uncacheable when they fail to encode', () => {
    const codec = newCodec([pointCodec({ encode: fail })]);
    expect(() => codec.encode({ at: new Point(1) })).toThrow(
      'value.at failed to encode (out of range)',
    );
  });

  it('make a miss when they fail to decode', () => {
    const codec = newCodec([pointCodec({ decode: fail })]);
    const bytes = codec.encode(new Point(1));
    expect(() => codec.decode(bytes)).toThrow(UnreadableValueError);
    expect(() => codec.copier(bytes)).toThrow(UnreadableValueError);
  });

  it('are never handed an unfinished object', () => {
    const list: Point[] = [];
    list.push(new Point(list));
    expect(() => newCodec([pointCodec({})]).encode(list)).toThrow(
      'circular reference through a codec',
    );
  });
});

describe('the types option', () => {
  it.each<[unknown[], string]>([
    [[Point, undefined], 'types[1] must be a class or a codec'],
    [[null], 'types[0] must be a class or a codec'],
    [[{ type: Point }], 'types[0] must be a class or a codec'],
    [[ObjectId], 'ObjectId in `types` needs a codec'],
    [[objectIdCodec, { ...objectIdCodec }], 'ObjectId is in `types` twice'],
    [[twinClass(), twinClass()], 'cannot be told apart'],
    [[{ ...objectIdCodec, type: Object }], 'Object cannot have a codec'],
  ])('rejects a mistake (%#)', (types, message) => {
    expect(() => new TypeRegistry(types as CacheType[])).toThrow(message);
  });
});
