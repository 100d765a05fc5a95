import ms, { type StringValue } from 'ms';

/** Milliseconds, or text such as `'30s'` or `'10 minutes'`. */
export type Duration = number | (string & {});

/** How long an entry lives: a duration, or `'forever'`. */
export type Lifetime = Duration | 'forever';

/** Ten years. A real expiry keeps every record evictable under Redis's `volatile-*` policies. */
export const FOREVER_MS = 10 * 365 * 24 * 60 * 60 * 1000;

/** The whole milliseconds of a duration, or `undefined` if it is not one. */
export function toMilliseconds(duration: unknown): number | undefined {
  const text = typeof duration === 'string' ? duration.trim().toLowerCase() : '';
  if (text === 'forever') return FOREVER_MS;
  const value = text === '' ? duration : ms(text as StringValue);
  if (typeof value !== 'number' || !Number.isFinite(value) || value < 0) return undefined;
  return Math.min(Math.ceil(value), FOREVER_MS);
}
