/** A key's id as a person would type the key: without the escapes that it has in Redis. */
export function keyText(id: string): string {
  return id.replace(/%u([0-9A-F]{4})|%([0-9A-F]{2})/g, (_, long?: string, short?: string) =>
    String.fromCharCode(parseInt(long ?? short ?? '', 16)),
  );
}

/** The keys that a typed text may stand for: itself, and the number, list or object that it spells. */
export function keysMeantBy(text: string): unknown[] {
  if (String(Number(text)) === text) return [Number(text), text];
  if (!/^\s*[[{]/.test(text)) return [text];
  try {
    return [JSON.parse(text), text];
  } catch {
    return [text];
  }
}
