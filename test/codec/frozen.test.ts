import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { signature } from '../../lib/codec/key.js';
import { anyValue, newCodec, ObjectId, objectIdCodec, Point, SEEDED } from './fixtures.js';

const codec = newCodec([objectIdCodec]);
const frozen = <T>(value: T) => codec.frozen(codec.encode(value)) as T;

describe('a frozen value', () => {
  const sample = () => ({
    list: [2, 1],
    point: new Point(1),
    at: new Date(0),
    map: new Map([[[0], [1]]]),
    set: new Set([[1]]),
    url: new URL('https://example.com/?a=1'),
  });

  it.each<(value: ReturnType<typeof sample>) => unknown>([
    (value) => value.list.sort(),
    (value) => (value.point.x = 2),
    (value) => value.at.setUTCFullYear(2000),
    (value) => value.map.set([], []),
    (value) => [...value.map.keys()][0]?.pop(),
    (value) => [...value.map.values()][0]?.pop(),
    (value) => value.set.add([]),
    (value) => value.set.delete([]),
    (value) => [...value.set][0]?.pop(),
    (value) => (value.url.pathname = '/b'),
    (value) => {
      value.url.searchParams.append('b', '2');
    },
  ])('refuses %s', (change) => {
    const value = frozen(sample());
    expect(() => change(value)).toThrow(TypeError);
    expect(signature(value)).toBe(signature(sample()));
  });

  it('equals the original, and can be cached again', () => {
    fc.assert(
      fc.property(anyValue, (value) => {
        deepStrictEqual(frozen(value), value);
        deepStrictEqual(codec.decode(codec.encode(frozen(value))), value);
      }),
      SEEDED,
    );
  });

  it('may be circular', () => {
    const point = new Point(null);
    point.x = [point];
    expect(Object.isFrozen(frozen(point).x)).toBe(true);
  });

  it('leaves usable what freezing would break', () => {
    const value = frozen({ pattern: /a/g, id: new ObjectId('1') });
    expect('banana'.replace(value.pattern, 'o')).toBe('bonono');
    expect(Object.isFrozen(value.id)).toBe(false);
  });
});
