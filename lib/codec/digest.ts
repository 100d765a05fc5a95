import { hash } from 'node:crypto';

const LONE_SURROGATE = /\p{Surrogate}/u;

/** A 132-bit hash of a text, as 22 base64url characters. */
export function digest(text: string): string {
  // UTF-8 turns all lone surrogates into one character. It never holds 0xff, which marks the other encoding.
  const input = LONE_SURROGATE.test(text) ? Buffer.from(`\uffff${text}`, 'utf16le') : text;
  return hash('sha256', input, 'base64url').slice(0, 22);
}
