import { keyId } from '../codec/key.js';
import type { TypeRegistry } from '../codec/value.js';

const ESCAPED = /%u([\dA-F]{4})|%([\dA-F]{2})/g;

/**
 * The lock of a key. A text is spelled as it was given, so that `@Locked`, `@Invalidate` and
 * `withLock('name:key')` take the same lock.
 */
export function resourceOf(name: string, key: unknown, types: TypeRegistry): string {
  return `${name}:${typeof key === 'string' ? key : unescaped(keyId(key, types))}`;
}

/** A key that stands for a text, such as a date, gets that text's lock. */
function unescaped(id: string): string {
  return id.replace(ESCAPED, (_, wide?: string, narrow?: string) =>
    String.fromCharCode(parseInt(wide ?? narrow ?? '', 16)),
  );
}
