/** A copy whose ArrayBuffer holds nothing else. */
export function copyBytes(bytes: Uint8Array): Buffer {
  const copy = Buffer.allocUnsafeSlow(bytes.length);
  copy.set(bytes);
  return copy;
}

/** Bytes to hold on to. A slice of a socket's chunk, or of Node's pool, would keep all of that alive. */
export function lastingBytes(bytes: Buffer): Buffer {
  return bytes.length === bytes.buffer.byteLength ? bytes : copyBytes(bytes);
}
