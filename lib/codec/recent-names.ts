const SLOTS = 256;
const MAX_CHARACTERS = 4096;

interface Entry<T> {
  readonly owner: object;
  readonly names: readonly string[];
  readonly value: T;
}

function slotOf(names: readonly string[]): number {
  let hash = 0;
  for (const name of names) hash = (hash * 31 + name.length + (name.charCodeAt(0) | 0)) & 0xffffff;
  return hash % SLOTS;
}

function sameNames(left: readonly string[], right: readonly string[]): boolean {
  if (left.length !== right.length) return false;
  for (let index = 0; index < left.length; index++) if (left[index] !== right[index]) return false;
  return true;
}

/**
 * Remembers what was derived from recent lists of property names, in a fixed number of slots. A
 * `Map` would need each list joined into one text, which costs as much as deriving again.
 */
export class RecentNames<Owner extends object, T> {
  private readonly slots = new Array<Entry<T> | undefined>(SLOTS);

  constructor(private readonly derive: (owner: Owner, names: readonly string[]) => T) {}

  /** What `derive` gives for these arguments. */
  get(owner: Owner, names: readonly string[]): T {
    const slot = slotOf(names);
    const entry = this.slots[slot];
    if (entry?.owner === owner && sameNames(entry.names, names)) return entry.value;

    const value = this.derive(owner, names);
    const characters = names.reduce((sum, name) => sum + name.length, 0);
    if (characters <= MAX_CHARACTERS) this.slots[slot] = { owner, names, value };
    return value;
  }
}
