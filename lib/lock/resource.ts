const ESCAPED = /%u([\dA-F]{4})|%([\dA-F]{2})/g;

/**
 * The lock of a key, from its id. The key is spelled as it was given, so that `@Locked`,
 * `@Invalidate` and `withLock('name:key')` take the same lock.
 */
export function resourceOf(name: string, id: string): string {
  const key = id.replace(ESCAPED, (_, wide?: string, narrow?: string) =>
    String.fromCharCode(parseInt(wide ?? narrow ?? '', 16)),
  );
  return `${name}:${key}`;
}
