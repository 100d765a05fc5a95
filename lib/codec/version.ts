/** What orders the states of a row: a counter or a timestamp. Digits as text count as a bigint. */
export type Version = number | bigint | Date | string;

const FORMAT = '1';
const FRACTION_BITS = 64n;
const LIMIT = 1n << (128n + FRACTION_BITS);
const DIGITS = String(2n * LIMIT).length;

/**
 * Writes a version as digits of one fixed length, so that text order is version order.
 * Lua's numbers are doubles, and would round a 64-bit version.
 */
export function encodeVersion(version: unknown): string {
  const scaled = scale(version instanceof Date ? version.getTime() : version);
  if (scaled === undefined || scaled >= LIMIT || scaled <= -LIMIT) {
    throw new TypeError(
      `A version must be a finite number, a bigint, a valid Date or digits as text, ` +
        `smaller than 2^128; got ${typeof version === 'object' && version ? 'an object' : String(version)}`,
    );
  }
  return FORMAT + String(scaled + LIMIT).padStart(DIGITS, '0');
}

function scale(version: unknown): bigint | undefined {
  if (typeof version === 'bigint') return version << FRACTION_BITS;
  if (typeof version === 'string') {
    return /^\s*-?\d{1,40}\s*$/.test(version) ? scale(BigInt(version)) : undefined;
  }
  if (typeof version !== 'number') return undefined;
  const scaled = Math.floor(version * 2 ** Number(FRACTION_BITS));
  return Number.isFinite(scaled) ? BigInt(scaled) : undefined;
}
