import { guarded } from '../types/builtins.js';
import type { TypeRegistry } from '../types/type-registry.js';

const MUTATOR = /^(?:set|add$|append$|delete$|clear$|sort$)/;

function refuseChange(): never {
  throw new TypeError(
    'Cannot change a frozen cached value: all its callers share it. Copy it first.',
  );
}

/** Own properties that shadow whatever would change the internal slots, which freezing leaves open. */
function guardsFor(prototype: object): PropertyDescriptorMap {
  const guards: PropertyDescriptorMap = {};
  for (const [name, member] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (member.set) guards[name] = { ...member, set: refuseChange, enumerable: false };
    else if (MUTATOR.test(name)) guards[name] = { value: refuseChange };
  }
  return guards;
}

const GUARDS = [Date, Map, Set, URL, URLSearchParams].map((type) => ({
  type,
  guards: guardsFor(type.prototype),
}));

/** Bytes cannot be frozen, and a pattern that tracks its position cannot match once it is. */
function staysWritable(value: object): boolean {
  return ArrayBuffer.isView(value) || (value instanceof RegExp && (value.global || value.sticky));
}

function childrenOf(value: object): Iterable<unknown> {
  if (value instanceof Map) return [...(value as Map<unknown, unknown>)].flat();
  if (value instanceof Set) return value as Set<unknown>;
  if (value instanceof URL) return [value.searchParams];
  return Reflect.ownKeys(value).map((key): unknown => Reflect.get(value, key));
}

/** Freezes a newly decoded value throughout. What a codec built is left alone: it may cache inside. */
export function deepFreeze(value: unknown, types: TypeRegistry): void {
  if (typeof value !== 'object' || value === null || !Object.isExtensible(value)) return;
  if (staysWritable(value) || types.hasCodec(value)) return;

  const children = childrenOf(value);
  const guards = GUARDS.find(({ type }) => value instanceof type)?.guards;
  if (guards) guarded.add(Object.defineProperties(value, guards));
  Object.freeze(value);
  for (const child of children) deepFreeze(child, types);
}
