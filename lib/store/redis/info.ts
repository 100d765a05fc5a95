/** The fields of a reply to `INFO`. */
export function parseInfo(text: string): Record<string, string | undefined> {
  const fields = [...text.matchAll(/^(\w+):(.*?)\r?$/gm)];
  return Object.fromEntries(fields.map(([, name = '', value]) => [name, value]));
}
