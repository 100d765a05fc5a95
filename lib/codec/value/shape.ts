import type { FieldsType, RestorableType } from '../types/object-type.js';
import { copyProperties, defineField, type Fields } from '../types/properties.js';
import { follow, type Builder, type Compiler, type Recipe, type Source } from './compile.js';

/** Wider objects are dictionaries to V8, and gain nothing from compiling. */
const MAX_COMPILED_FIELDS = 127;

/** Whether assigning this name to a new object creates an ordinary own property. */
function isAssignable(prototype: object | null, name: string): boolean {
  if (name === '__proto__') return false;
  if (prototype === null || !(name in prototype)) return true;
  const inherited = Object.getOwnPropertyDescriptor(prototype, name);
  return inherited
    ? inherited.writable === true
    : isAssignable(Object.getPrototypeOf(prototype) as object | null, name);
}

/** A type with its field names in order: what the objects of one kind have in common. */
export class Shape {
  private uses = 0;
  private compiled: Builder | undefined;
  private readonly hidden: ReadonlySet<string>;
  private readonly prototype: object | null;
  /** Whether every field can be created by assignment. */
  private readonly regular: boolean;

  constructor(
    private readonly compiler: Compiler,
    readonly type: RestorableType,
    readonly names: readonly string[],
    hidden: readonly string[],
  ) {
    this.hidden = new Set(hidden);
    this.prototype = (type as Partial<FieldsType>).prototype ?? null;
    this.regular =
      type.kind === 'fields' &&
      hidden.length === 0 &&
      names.every((name) => isAssignable(this.prototype, name));
  }

  /** Whether more use will bring a faster builder. */
  get warmingUp(): boolean {
    return this.compiled === undefined && this.regular && this.names.length <= MAX_COMPILED_FIELDS;
  }

  /** An object with no fields yet. No constructor of the application runs. */
  make(): object {
    const { prototype } = this;
    return (
      this.type.kind === 'error'
        ? Object.setPrototypeOf(new Error(), prototype)
        : Object.create(prototype)
    ) as object;
  }

  /** Moves the fields of one object of this shape into an empty one. */
  fill(empty: object, contents: object): object {
    return this.regular ? Object.assign(empty, contents) : copyProperties(empty, contents);
  }

  /** Builds one object from the next items. */
  read(source: Source): object {
    return this.compiled ? this.compiled.read(source) : this.interpret(source);
  }

  /** Takes a recipe for each field, and gives the recipe for the object. */
  recipe(fields: Source): () => object {
    if (this.compiled) return this.compiled.recipe(fields);
    const recipes: Recipe[] = this.names.map(() => fields.read());
    return (): object => {
      let next = 0;
      return this.read({ read: (): unknown => follow(recipes[next++]) });
    };
  }

  private interpret(source: Source): object {
    if (++this.uses >= this.compiler.threshold && this.warmingUp) {
      this.compiled = this.compiler.compile(this.prototype, this.names);
    }
    const target = this.make() as Fields;
    for (const name of this.names) {
      if (this.regular) target[name] = source.read();
      else defineField(target, name, source.read(), !this.hidden.has(name));
    }
    if (this.type.kind === 'error')
      defineField(target, 'stack', Error.prototype.toString.call(target), false);
    return target;
  }
}
