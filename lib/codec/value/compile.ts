/** Gives the items of a stored value one after another. */
export interface Source {
  read(): unknown;
}

/** A primitive stands for itself, and a function makes a new copy of an object each time. */
export type Recipe = unknown;

/** Makes the objects of one shape. */
export interface Builder {
  /** Builds one object from the next items. */
  read(source: Source): object;
  /** Takes a recipe for each field, and gives the recipe for the object. */
  recipe(fields: Source): () => object;
}

/** Objects built before the first shape is compiled. */
export const USES_BEFORE_COMPILING = 64;

/** Makes what a recipe describes. */
export function follow(recipe: Recipe): unknown {
  return typeof recipe === 'function' ? (recipe as () => unknown)() : recipe;
}

/**
 * Compiles a builder, so that V8 allocates each object in its final form in one step. Only field
 * names reach the source, as JSON string literals. They must be safe to assign: not `__proto__`, and
 * not an inherited accessor.
 */
function compileBuilder(prototype: object | null, names: readonly string[]): Builder {
  const literals = names.map((name) => JSON.stringify(name));
  const list = (item: (index: number) => string): string =>
    names.map((_, index) => item(index)).join();
  const construct = (field: (index: number) => string): string => {
    // Once callers have held on to a literal's objects, V8 allocates all later ones in old space.
    if (prototype !== null) return `new Instance(${list(field)})`;
    return `Object.setPrototypeOf({${list((i) => `${literals[i]}:${field(i)}`)}},null)`;
  };

  const source = `'use strict';
    function Instance(${list((i) => `f${i}`)}) { ${list((i) => `this[${literals[i]}]=f${i}`)} }
    Instance.prototype = prototype;
    return {
      read: (source) => ${construct(() => 'source.read()')},
      recipe(fields) {
        ${names.map((_, i) => `var f${i}=fields.read();`).join('')}
        return () => ${construct((i) => `typeof f${i}==='function'?f${i}():f${i}`)};
      },
    };`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval
  return (new Function('prototype', source) as (prototype: object | null) => Builder)(prototype);
}

/** Compiles shapes that have earned it. */
export class Compiler {
  /**
   * How many objects a shape must have built. It rises with each compilation, so dictionaries whose
   * keys keep changing soon stop qualifying, while a shape in real use always gets there.
   */
  threshold: number = USES_BEFORE_COMPILING;

  /** The builder for objects with this prototype and these fields. */
  compile(prototype: object | null, names: readonly string[]): Builder {
    this.threshold += 4;
    return compileBuilder(prototype, names);
  }
}
