import { copyBytes } from '../../bytes.js';
import { follow, type Recipe, type Source } from './compile.js';
import { CYCLIC, SHARED, Tag, TAG_MASK } from './format.js';
import { shellFor, type Shell } from './shell.js';
import type { ValueReader } from './value-reader.js';

/** Holds a shared object of the copy that is being made. */
interface Slot {
  current: unknown;
}

// Recipes are made outside the class, so that none keeps the reader and its bytes alive.

function arrayRecipe(items: Recipe[]): () => unknown[] {
  if (!items.some((item) => typeof item === 'function')) return (): unknown[] => items.slice();
  return (): unknown[] => {
    const copy = items.slice();
    for (let index = 0; index < copy.length; index++) copy[index] = follow(copy[index]);
    return copy;
  };
}

function derivedRecipe(build: (stored: never) => unknown, stored: Recipe): () => unknown {
  return (): unknown => build(follow(stored) as never);
}

function dateRecipe(time: number): () => Date {
  return (): Date => new Date(time);
}

function referenceRecipe(slot: Slot): () => unknown {
  return (): unknown => slot.current;
}

function sharedRecipe(slot: Slot, shell: Shell | undefined, contents: Recipe): () => unknown {
  if (!shell) return (): unknown => (slot.current = follow(contents));
  return (): unknown => shell.fill((slot.current = shell.make()), follow(contents) as object);
}

/** Empties the slots after each copy, which would otherwise keep a caller's objects alive. */
function rootRecipe(root: Recipe, slots: readonly Slot[]): () => unknown {
  if (slots.length === 0 && typeof root === 'function') return root as () => unknown;
  return (): unknown => {
    const copy = follow(root);
    for (const slot of slots) slot.current = undefined;
    return copy;
  };
}

/**
 * Turns a stored value into a tree of closures, one for each object, that hold its primitives.
 * Making a copy then only allocates: nothing is parsed, looked up or inspected.
 */
export class RecipeReader implements Source {
  /** Whether a recipe made later would be faster, once its shapes are compiled. */
  provisional = false;
  /** Whether following the recipe calls a codec. */
  runsCodecs = false;

  private readonly slots: Slot[] = [];

  constructor(private readonly cursor: ValueReader) {}

  /** The recipe for the whole value. */
  root(): () => unknown {
    const root = this.read();
    this.cursor.finish();
    return rootRecipe(root, this.slots);
  }

  /** The recipe for the next item. */
  read(): Recipe {
    const { cursor } = this;
    const position = cursor.position;
    const marked = cursor.tag();
    if ((marked & SHARED) === 0) return this.item(marked);

    const tag = marked & TAG_MASK;
    const slot = cursor.share<Slot>(position, { current: undefined });
    this.slots.push(slot);
    return sharedRecipe(slot, marked & CYCLIC ? shellFor(cursor, tag) : undefined, this.item(tag));
  }

  private item(tag: number): Recipe {
    const { cursor } = this;
    switch (tag) {
      case Tag.fields: {
        const shape = cursor.shape();
        this.provisional ||= shape.warmingUp;
        return shape.recipe(this);
      }
      case Tag.array:
        return arrayRecipe(cursor.items(this));
      case Tag.date:
        return dateRecipe(cursor.double());
      case Tag.buffer:
        return derivedRecipe(copyBytes, cursor.buffer());
      case Tag.coded:
        this.runsCodecs = true;
        return derivedRecipe(cursor.codec().decode, this.read());
      case Tag.reference:
        return referenceRecipe(cursor.referent() as Slot);
      default:
        return cursor.item(tag);
    }
  }
}
