import { MAP, SET } from '../types/builtins.js';
import { copyProperties } from '../types/properties.js';
import type { ByteReader } from './byte-reader.js';
import { Tag } from './format.js';

/**
 * An object that contains itself must exist before its contents. So references get an empty shell,
 * which takes over the contents once they are built.
 */
export interface Shell<T = object> {
  make(): T;
  fill(shell: T, contents: T): T;
}

const DENSE_SHELL: Shell<unknown[]> = {
  make: (): unknown[] => [],
  fill(shell: unknown[], items: unknown[]): unknown[] {
    for (const item of items) shell.push(item);
    return shell;
  },
};

const ARRAY_SHELL: Shell = { make: (): object => [], fill: copyProperties };

const MAP_SHELL: Shell<Map<unknown, unknown>> = {
  make: (): Map<unknown, unknown> => new Map(),
  fill(shell: Map<unknown, unknown>, entries: Map<unknown, unknown>): Map<unknown, unknown> {
    for (const [key, value] of entries) shell.set(key, value);
    return shell;
  },
};

const SET_SHELL: Shell<Set<unknown>> = {
  make: (): Set<unknown> => new Set(),
  fill(shell: Set<unknown>, members: Set<unknown>): Set<unknown> {
    for (const member of members) shell.add(member);
    return shell;
  },
};

/** The shell for the item under the cursor, which stays where it is. */
export function shellFor(cursor: ByteReader, tag: number): Shell {
  if (tag === Tag.array) return DENSE_SHELL;
  const { position } = cursor;
  const shape = cursor.shape();
  cursor.position = position;

  if (tag === Tag.fields) return shape;
  if (shape.type === MAP) return MAP_SHELL;
  return shape.type === SET ? SET_SHELL : ARRAY_SHELL;
}
