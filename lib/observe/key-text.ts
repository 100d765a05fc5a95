import { parseExactJson } from '../codec/exact-json.js';
import { keyId } from '../codec/key.js';

/** The id of the entries of a method that takes no key. */
export const NO_KEY = keyId(undefined);

/** How the id of anything but a text or a number begins: an object, a list, a hash or a marker. */
const STRUCTURED_ID = /^[([#~][!-9;-z|~]*$/;

/** A key's id as a person would type it. A text loses the escapes that it has in Redis. */
export function keyText(id: string): string {
  if (STRUCTURED_ID.test(id)) return id;
  return id.replace(/%u([0-9A-F]{4})|%([0-9A-F]{2})/g, (_, long?: string, short?: string) =>
    String.fromCharCode(parseInt(long ?? short ?? '', 16)),
  );
}

/** The ids that a typed key may stand for: as a text or number, as JSON, or as `keyText` shows it. */
export function idsMeantBy(text: string): string[] {
  const trimmed = text.trim();
  const ids = new Set([keyId(trimmed), keyId(text)]);
  if (STRUCTURED_ID.test(trimmed)) ids.add(trimmed);
  try {
    if (/^[[{"]/.test(trimmed)) ids.add(keyId(parseExactJson(trimmed)));
  } catch {
    // It only begins as JSON does.
  }
  return [...ids];
}
