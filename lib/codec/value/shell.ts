import { MAP, SET } from '../types/builtins.js';
import { copyProperties } from '../types/properties.js';
import type { ByteReader } from './byte-reader.js';
import { Tag } from './format.js';

/*
 * An object that contains itself must exist before its contents. So references get an empty shell,
 * which takes over the contents once they are built.
 */

/** Looks at the item under the cursor, without moving it, and tells how to make its shell. */
export function shellMaker(cursor: ByteReader, tag: number): () => object {
  if (tag === Tag.array) return (): object => [];
  const { position } = cursor;
  const shape = cursor.shape();
  cursor.position = position;

  if (tag === Tag.fields) return (): object => shape.blank();
  if (shape.type === MAP) return (): object => new Map();
  return shape.type === SET ? (): object => new Set() : (): object => [];
}

/** Moves an object's contents into its shell. */
export function fillShell(shell: object, contents: unknown): object {
  if (shell instanceof Map) {
    for (const [key, value] of contents as Map<unknown, unknown>) shell.set(key, value);
  } else if (shell instanceof Set) {
    for (const member of contents as Set<unknown>) shell.add(member);
  } else {
    copyProperties(shell, contents as object);
  }
  return shell;
}
