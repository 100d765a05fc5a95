import { hash } from 'node:crypto';

/** Fixed, so that a writer finds a key's shard without knowing the filter. */
export const FILTER_SHARDS = 32;

/** The size of one shard of a Bloom filter. */
export interface FilterShape {
  bits: number;
  hashes: number;
}

/** Where a key falls in any filter. */
export interface Fingerprint {
  shard: number;
  /** Two 32-bit hashes in hex, from which the bits follow. */
  hashes: string;
}

/** Hashes a key's id for the filters. */
export function fingerprint(id: string): Fingerprint {
  const hex = hash('sha1', id);
  return { shard: parseInt(hex.slice(16, 18), 16) % FILTER_SHARDS, hashes: hex.slice(0, 16) };
}

/** Sets a key's bits. They are numbered as Redis numbers them, from each byte's highest. */
export function setBits(bitmap: Buffer, shape: FilterShape, hashes: string): void {
  for (const bit of bitsOf(shape, hashes)) {
    bitmap[bit >>> 3] = (bitmap[bit >>> 3] ?? 0) | (0x80 >> (bit & 7));
  }
}

/** Whether all of a key's bits are set. */
export function hasBits(bitmap: Buffer, shape: FilterShape, hashes: string): boolean {
  return bitsOf(shape, hashes).every((bit) => (bitmap[bit >>> 3] ?? 0) & (0x80 >> (bit & 7)));
}

/** Enhanced double hashing. The Redis store's Lua must compute the same. */
function bitsOf(shape: FilterShape, hashes: string): number[] {
  const first = parseInt(hashes.slice(0, 8), 16);
  const step = parseInt(hashes.slice(8), 16);
  const bits: number[] = [];
  for (let i = 0; i < shape.hashes; i++) bits.push((first + i * step + i * i * i) % shape.bits);
  return bits;
}
