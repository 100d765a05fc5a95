import { Refusal } from '../refusal.js';

/** An object seen as its named properties. */
export type Fields = Record<string, unknown>;

/** The names of all own properties, enumerable or not. Symbols have no name that another process knows. */
export function ownNames(value: object): string[] {
  const symbols = Object.getOwnPropertySymbols(value);
  if (symbols.length > 0) throw new Refusal(`has the symbol property ${String(symbols[0])}`);
  return Object.getOwnPropertyNames(value);
}

/** Whether an array is its items and nothing else: no holes, no other properties. */
export function isDense(array: readonly unknown[]): boolean {
  // Indices come first, then `length`, then whatever was added.
  const keys = Reflect.ownKeys(array);
  return keys.length === array.length + 1 && keys[array.length] === 'length';
}

/** Creates an own property without running a setter, not even that of `__proto__`. */
export function defineField(
  target: object,
  key: string,
  value: unknown,
  enumerable: boolean,
): void {
  Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
}

/** Copies own properties with their attributes. */
export function copyProperties<T extends object>(target: T, source: object): T {
  return Object.defineProperties(target, Object.getOwnPropertyDescriptors(source));
}
