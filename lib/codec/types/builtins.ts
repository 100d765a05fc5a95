import { isDeepStrictEqual } from 'node:util';
import { Refusal } from '../refusal.js';
import type { CodedType } from './object-type.js';
import { copyProperties } from './properties.js';

/** Built-ins that were made read-only. Their own properties are guards, not state. */
export const guarded = new WeakSet<object>();

const VIEWS = [
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
  DataView,
] as const;

const EXTRA_PROPERTIES = 'is a built-in object with added properties';

function builtin<T, Stored>(
  id: string,
  encode: (value: T) => Stored,
  decode: (stored: Stored) => T,
): CodedType {
  return { kind: 'builtin', id, encode, decode };
}

function unextended<T extends object>(value: T, inborn: number = 0): T {
  if (Reflect.ownKeys(value).length > inborn && !guarded.has(value))
    throw new Refusal(EXTRA_PROPERTIES);
  return value;
}

/** Fake timers give each Date its own `constructor`. */
function inbornOfDate(date: Date): number {
  return Object.hasOwn(date, 'constructor') ? 1 : 0;
}

/** The bytes under a view, as a Buffer that shares them. */
function bytesOf(view: ArrayBufferView): Buffer {
  // Listing the keys would list every index; a comparison with a new view skips them.
  const extended =
    'subarray' in view
      ? !isDeepStrictEqual(view, (view as Uint8Array).subarray())
      : Reflect.ownKeys(view).length > 0;
  if (extended) throw new Refusal(EXTRA_PROPERTIES);
  return Buffer.from(view.buffer, view.byteOffset, view.byteLength);
}

/** Dates, which have a tag of their own in stored values. */
export const DATE: CodedType = builtin(
  'Date',
  (date: Date) => unextended(date, inbornOfDate(date)).getTime(),
  (time) => new Date(time),
);

/** Buffers, which have a tag of their own in stored values. Other binary types stand for one. */
export const BUFFER: CodedType = builtin(
  'Buffer',
  (bytes: Buffer) => bytesOf(bytes),
  (bytes) => bytes,
);

/** Arrays. Only those with holes or added properties go through this codec. */
export const ARRAY: CodedType = builtin(
  'Array',
  (array: unknown[]): object => copyProperties({}, array),
  (fields): unknown[] => {
    const { length, ...items } = Object.getOwnPropertyDescriptors(fields as { length: number });
    return Object.defineProperties(Object.assign([], { length: length.value }), items);
  },
);

/** Maps, as a list of entries. */
export const MAP: CodedType = builtin(
  'Map',
  (map: Map<unknown, unknown>) => [...unextended(map)],
  (entries) => new Map(entries),
);

/** Sets, as a list of members. */
export const SET: CodedType = builtin(
  'Set',
  (set: Set<unknown>) => [...unextended(set)],
  (members) => new Set(members),
);

/** The built-in types that can be restored, by class name. A decoded Buffer owns its whole ArrayBuffer. */
export const BUILTINS: ReadonlyMap<string, CodedType> = new Map(
  [
    DATE,
    BUFFER,
    ARRAY,
    MAP,
    SET,
    builtin(
      'RegExp',
      (pattern: RegExp) =>
        [unextended(pattern, 1).source, pattern.flags, pattern.lastIndex] as const,
      ([source, flags, lastIndex]) => Object.assign(new RegExp(source, flags), { lastIndex }),
    ),
    builtin(
      'URL',
      (url: URL) => unextended(url).href,
      (href) => new URL(href),
    ),
    builtin(
      'URLSearchParams',
      (query: URLSearchParams) => unextended(query).toString(),
      (text) => new URLSearchParams(text),
    ),
    builtin(
      'ArrayBuffer',
      (buffer: ArrayBufferLike) => Buffer.from(unextended(buffer)),
      (bytes) => bytes.buffer,
    ),
    ...VIEWS.map((View: new (buffer: ArrayBuffer) => ArrayBufferView) =>
      builtin(View.name, bytesOf, (bytes) => new View(bytes.buffer as ArrayBuffer)),
    ),
  ].map((type) => [type.id, type]),
);
