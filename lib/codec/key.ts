import { digest } from './digest.js';
import { KeyEncodingError } from './errors.js';
import { KeyWriter } from './key/key-writer.js';
import { EXACT, LOOSE, word, type Notation } from './key/notation.js';
import { Refusal } from './refusal.js';
import { TypeRegistry } from './types/type-registry.js';

export { digest, KeyEncodingError };

const MAX_ID_LENGTH = 128;
const MAX_SIGNATURE_LENGTH = 256;

/** Serves callers that have no registry. It holds no codecs, only what it found out about classes. */
const NO_CODECS = new TypeRegistry();

function spell(value: unknown, notation: Notation, types: TypeRegistry): string {
  try {
    return new KeyWriter(notation, types).write(value);
  } catch (error) {
    throw refused(error, notation === EXACT && Array.isArray(value) ? 'arguments' : 'key');
  }
}

function refused(error: unknown, root: string): KeyEncodingError {
  const refusal = Refusal.from(error);
  return new KeyEncodingError(refusal.pathFrom(root), refusal.message);
}

/** No notation starts a text with `#`, so a hash never equals a text that was short enough. */
function shorten(text: string, limit: number): string {
  return text.length > limit ? `#${digest(text)}` : text;
}

/**
 * The loose identity of a key: what Redis key names hold and what invalidation matches. `7`, `7n`
 * and `'7'` have one id. It is 1 to 128 printable ASCII characters, with no space, brace or colon.
 *
 * @throws KeyEncodingError
 */
export function keyId(key: unknown, types: TypeRegistry = NO_CODECS): string {
  if (typeof key === 'number') return String(key);
  const isShortText = typeof key === 'string' && key.length <= MAX_ID_LENGTH;
  return shorten(isShortText ? word(key) : spell(key, LOOSE, types), MAX_ID_LENGTH);
}

/**
 * The exact identity of a value or an argument list, in at most 256 characters. Types and classes
 * count; the order of properties does not.
 *
 * @throws KeyEncodingError
 */
export function signature(value: unknown, types: TypeRegistry = NO_CODECS): string {
  return shorten(spell(value, EXACT, types), MAX_SIGNATURE_LENGTH);
}

/** `signature`, for a list that is known to hold nothing but its items, which spares checking it. */
export function listSignature(items: readonly unknown[], types: TypeRegistry): string {
  try {
    return shorten(new KeyWriter(EXACT, types).items(items), MAX_SIGNATURE_LENGTH);
  } catch (error) {
    throw refused(error, 'arguments');
  }
}
