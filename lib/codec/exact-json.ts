const MAY_ROUND = /\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Parses JSON, and gives integers beyond 2^53 as text, where `JSON.parse` would round them. */
export function parseExactJson(text: string): unknown {
  // Parsing first also keeps text that is not JSON, on which it could be slow, from the pattern.
  const parsed: unknown = JSON.parse(text);
  if (!MAY_ROUND.test(text)) return parsed;
  const quoted = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token,
  );
  return quoted.length === text.length ? parsed : JSON.parse(quoted);
}
