import { deepStrictEqual } from 'node:assert';
import { inspect, types } from 'node:util';
import { runInNewContext } from 'node:vm';
import { NotFoundException } from '@nestjs/common';
import { Exclude, instanceToPlain } from 'class-transformer';
import fc from 'fast-check';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { lastingBytes } from '../../lib/bytes.js';
import { anyText, anyValue, hits, HOT, nested, newCodec, Point, SEEDED } from './fixtures.js';

/** Shows order, hidden properties and cycles, which deep equality overlooks. */
const show = (value: unknown) => inspect(value, { depth: null, maxArrayLength: null });

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

describe('a hit equals the miss', () => {
  it.each<[string, unknown]>([
    ['false', false],
    ['zero', 0],
    ['an empty string', ''],
    ['an empty array', []],
    ['null', null],
    ['undefined', undefined],
    ['edge numbers', [-0, NaN, Infinity, -1, 127, 128, 2 ** 31 - 1, 2 ** 31, 2 ** 53, 0.1]],
    ['bigints', [0n, -255n, 7n ** 500n]],
    ['a Date', new Date(1e12)],
    ['strings that look like other types', ['2020-01-01T00:00:00.000Z', '007', 'null']],
    ['text of any script', { é: 'café', 名: '日本語 🙂', '\ud800': 'a\udc00' }],
    ['a long text', 'x'.repeat(100_000)],
    ['Buffers', [Buffer.from('abc'), Buffer.alloc(0), Buffer.alloc(100_000, 1)]],
    [
      'typed arrays',
      [Uint8Array.of(1), Float64Array.of(1, 2, NaN).subarray(1), BigInt64Array.of(-1n)],
    ],
    ['raw memory', [new ArrayBuffer(3), new DataView(Uint8Array.of(1, 2).buffer)]],
    ['a Map', new Map<unknown, unknown>([[{ id: 1 }, new Set([2, 1])]])],
    ['a RegExp', Object.assign(/a+/giu, { lastIndex: 2 })],
    ['URLs', [new URL('https://example.com/a?b=1#c'), new URLSearchParams('a=1&a=2')]],
    ['a sparse array', Object.assign([], { 5: 'x', length: 1e9 })],
    ['an array with properties', Object.assign([1, 2], { total: 9 })],
    ['an object with no prototype', Object.assign(Object.create(null), { a: 1 })],
    ['property order', { b: 1, a: undefined, 2: 0 }],
    ['nested class instances', [new Point(new Point(1n))]],
    [
      'a large dictionary',
      Object.fromEntries(Array.from({ length: 500 }, (_, i) => [`k${i}`, { i }])),
    ],
    ['deep nesting', nested(500)],
  ])('for %s', (_, value) => {
    for (const hit of hits(value)) {
      deepStrictEqual(hit, value);
      expect(show(hit)).toBe(show(value));
    }
  });

  it('for any value', () => {
    fc.assert(
      fc.property(anyValue, (value) => {
        for (const hit of hits(value)) {
          deepStrictEqual(hit, value);
          expect(show(hit)).toBe(show(value));
        }
      }),
      SEEDED,
    );
  });

  it('for any property names, which stay text in compiled code', () => {
    const names = fc.oneof(
      anyText,
      fc.constantFrom('"}),globalThis.x=1,({"', '\\', '\u2028', '*/', '${x}'),
    );
    fc.assert(
      fc.property(
        fc.array(names),
        fc.constantFrom(Object.prototype, Point.prototype, null),
        (keys, prototype) => {
          const value: unknown = Object.setPrototypeOf(
            Object.fromEntries(keys.map((key) => [key, [key]])),
            prototype,
          );
          for (const hit of hits(value)) deepStrictEqual(hit, value);
        },
      ),
      SEEDED,
    );
  });

  it('for built-ins from outside a test runner’s sandbox', () => {
    const value: unknown = runInNewContext(
      '({ list: [new Date(0)], map: new Map([[1, Uint8Array.of(2)]]) })',
    );
    for (const hit of hits(value))
      deepStrictEqual(hit, { list: [new Date(0)], map: new Map([[1, Uint8Array.of(2)]]) });
  });

  it('for an invalid Date', () => {
    for (const hit of hits(new Date(NaN))) expect(hit.getTime()).toBeNaN();
  });

  it('for a Date made under fake timers', () => {
    vi.useFakeTimers({ now: 5 });
    for (const hit of hits(new Date())) expect(hit.getTime()).toBe(5);
  });

  it('for a property that is not enumerable', () => {
    const value = Object.defineProperty({ a: 1 }, 'meta', {
      value: 2,
      writable: true,
      configurable: true,
    });
    for (const hit of hits([value, { a: 1, meta: 2 }])) {
      expect(Object.getOwnPropertyDescriptors(hit[0])).toEqual(
        Object.getOwnPropertyDescriptors(value),
      );
      expect(Object.keys(hit[1] as object)).toEqual(['a', 'meta']);
    }
  });

  it('for an own __proto__, which never becomes a prototype', () => {
    for (const hit of hits(JSON.parse('{"__proto__":{"admin":true}}') as object)) {
      expect(Object.keys(hit)).toEqual(['__proto__']);
      expect('admin' in hit).toBe(false);
    }
  });

  it('without running a constructor or a setter', () => {
    const ran = vi.fn();
    class Account {
      constructor() {
        ran();
      }
      set owner(name: string) {
        ran(name);
      }
    }
    const value = Object.defineProperty(new Account(), 'owner', { value: 'Ada', enumerable: true });
    ran.mockClear();
    for (const hit of hits(value)) deepStrictEqual(hit, value);
    expect(ran).not.toHaveBeenCalled();
  });

  it('so that an excluded field stays excluded', () => {
    class User {
      name = 'Ada';
      @Exclude() password = 'secret';
    }
    for (const hit of hits({ authors: [new User()] })) {
      expect(instanceToPlain(hit)).toEqual({ authors: [{ name: 'Ada' }] });
    }
  });

  it('for an exception, but for its stack', () => {
    class ProductNotFound extends NotFoundException {
      constructor(readonly productId: number) {
        super(`No product ${productId}`, { cause: new RangeError('no row') });
      }
    }
    const thrown = new ProductNotFound(7);
    expect(newCodec().encode(thrown).includes('value.test')).toBe(false);
    for (const hit of hits(thrown)) {
      deepStrictEqual(hit, thrown);
      expect(types.isNativeError(hit)).toBe(true);
      expect([hit.message, hit.getStatus(), hit.getResponse()]).toEqual([
        'No product 7',
        404,
        thrown.getResponse(),
      ]);
      expect(hit.cause).toBeInstanceOf(RangeError);
    }
  });
});

describe('references', () => {
  it('restores back references of entities', () => {
    const children: Point[] = [];
    const parent = new Point(children);
    children.push(new Point(parent), new Point(parent));
    for (const hit of hits(parent)) {
      deepStrictEqual(hit, parent);
      for (const child of hit.x as Point[]) expect(child.x).toBe(hit);
    }
  });

  it('restores any graph', () => {
    const makers = [
      () => ({}),
      () => [],
      () => new Array<unknown>(1),
      () => new Map(),
      () => new Set(),
      () => new Point(1),
    ];
    const graph = fc.array(
      fc.tuple(fc.constantFrom(...makers), fc.array(fc.nat(), { maxLength: 3 })),
      { minLength: 1, maxLength: 6 },
    );
    fc.assert(
      fc.property(graph, (plan) => {
        const nodes: object[] = plan.map(([make]) => make());
        nodes.forEach((node, index) => {
          for (const edge of plan[index]?.[1] ?? []) {
            const target = nodes[edge % nodes.length];
            if (node instanceof Map) node.set(edge, target);
            else if (node instanceof Set) node.add(target);
            else if (Array.isArray(node)) node.push(target);
            else Object.assign(node, { [`to${edge}`]: target });
          }
        });
        for (const hit of hits(nodes)) expect(show(hit)).toBe(show(nodes));
      }),
      { ...SEEDED, numRuns: 150 },
    );
  });

  it('stores a shared object once, and shares it only within one copy', () => {
    let value: unknown[] = [new Date(0)];
    for (let level = 0; level < 100; level++) value = [value, value];
    expect(newCodec().encode(value).length).toBeLessThan(1000);

    const copies = hits(value);
    for (const hit of copies) expect(hit[0] === hit[1]).toBe(true);
    expect(new Set(copies.map((hit) => hit[0])).size).toBe(copies.length);
  });
});

describe('isolation', () => {
  const sample = () => ({
    list: [3, 1, 2],
    point: new Point({ n: 1 }),
    at: new Date(5),
    bytes: Buffer.from('abc'),
    floats: Float32Array.of(1),
    map: new Map([[1, [1]]]),
  });

  it('lets no caller see the edits of another', () => {
    const codec = newCodec();
    const bytes = codec.encode(sample());
    const copy = codec.copier(bytes);
    for (let call = 0; call < HOT; call++) {
      for (const hit of [copy(), codec.decode(bytes)] as ReturnType<typeof sample>[]) {
        deepStrictEqual(hit, sample());
        hit.list.sort();
        Object.assign(hit.point.x as object, { n: 2 });
        hit.at.setTime(0);
        hit.bytes.fill(0);
        hit.floats.fill(0);
        hit.map.get(1)?.pop();
      }
    }
  });

  it('reads a subarray, and keeps no view of it', () => {
    const codec = newCodec();
    const record = Buffer.concat([Buffer.from('abc'), codec.encode(sample()), Buffer.from('z')]);
    const decoded = codec.decode(record.subarray(3, -1));
    const copy = codec.copier(record.subarray(3, -1));
    record.fill(0);
    deepStrictEqual(decoded, sample());
    for (let call = 0; call < HOT; call++) deepStrictEqual(copy(), sample());
  });

  it('gives bytes that can be kept without the pool around them', () => {
    const bytes = newCodec().encode(sample());
    const kept = lastingBytes(bytes);
    expect([kept, kept.buffer.byteLength]).toEqual([bytes, bytes.length]);
  });
});

describe('compiling', () => {
  function compilations(dictionaries: number, uses: number) {
    const construct = vi.fn(
      (target: FunctionConstructor, source: string[]) => new target(...source),
    );
    vi.stubGlobal('Function', new Proxy(Function, { construct }));
    const codec = newCodec();
    for (let index = 0; index < dictionaries; index++) {
      const copy = codec.copier(codec.encode({ [`user${index}`]: index }));
      for (let use = 0; use < uses; use++) copy();
    }
    return construct.mock.calls.length;
  }

  it('happens once for a shape in use', () => {
    expect(compilations(1, 10_000)).toBe(1);
  });

  it('stops for dictionaries whose keys keep changing', () => {
    expect(compilations(2000, 100)).toBeLessThan(20);
  });
});
