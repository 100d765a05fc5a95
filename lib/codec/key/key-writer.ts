import { RecentNames } from '../recent-names.js';
import { Refusal } from '../refusal.js';
import { ARRAY, BUFFER } from '../types/builtins.js';
import type { RestorableType } from '../types/object-type.js';
import { isDense, ownNames, type Fields } from '../types/properties.js';
import type { TypeRegistry } from '../types/type-registry.js';
import type { Notation, Scalar } from './notation.js';

const MAX_DEPTH = 64;
const MAX_PARTS = 100_000;
const MAX_CHARACTERS = 4 * 1024 * 1024;

/** The properties of an object in canonical order, each with the text that goes before its value. */
function sortFields(
  notation: Notation,
  names: readonly string[],
): { name: string; prefix: string }[] {
  return names.toSorted().map((name) => ({ name, prefix: `${notation.name(name)}=` }));
}

const SORTED = { exact: new RecentNames(sortFields), loose: new RecentNames(sortFields) };

/** Writes the canonical text of one key, within limits. Throws a `Refusal`. */
export class KeyWriter {
  private readonly ancestors: object[] = [];
  private parts = 0;
  private characters = 0;

  constructor(
    private readonly notation: Notation,
    private readonly types: TypeRegistry,
  ) {}

  /** The text of a value or of any part of it. */
  write(value: unknown): string {
    if (++this.parts > MAX_PARTS)
      throw new Refusal(`is past the limit of ${MAX_PARTS} parts in a key`);
    if (typeof value === 'object' && value !== null) return this.object(value);
    if (typeof value === 'function') throw new Refusal('is a function');
    if (typeof value === 'symbol') return this.symbol(value);
    if (typeof value === 'string') this.spend(value.length);
    return this.notation.scalar(value as Scalar);
  }

  private spend(characters: number): void {
    this.characters += characters;
    if (this.characters > MAX_CHARACTERS) {
      throw new Refusal(`is past the limit of ${MAX_CHARACTERS} characters in a key`);
    }
  }

  /** One from `Symbol.for` is the same in every process. TypeORM's operators each carry one. */
  private symbol(value: symbol): string {
    const name = Symbol.keyFor(value);
    if (name === undefined) throw new Refusal('is a symbol');
    return `~Symbol(${this.write(name)})`;
  }

  private object(value: object): string {
    const { ancestors } = this;
    if (ancestors.includes(value)) throw new Refusal('is a circular reference');
    if (ancestors.push(value) > MAX_DEPTH)
      throw new Refusal(`is nested more than ${MAX_DEPTH} levels deep`);
    const text = this.contents(value, this.types.typeOf(value));
    ancestors.pop();
    return text;
  }

  private contents(value: object, type: RestorableType): string {
    if (!('encode' in type)) return this.fields(value as Fields, type);
    if (type === ARRAY && isDense(value as unknown[])) return this.items(value as unknown[]);

    let stored = type.encode(value);
    if (type === BUFFER) {
      this.spend((stored as Buffer).length);
      stored = (stored as Buffer).toString('base64url');
    }
    return this.notation.coded(type, stored, (part) => this.write(part));
  }

  /** The text of a list. */
  items(items: readonly unknown[]): string {
    let text = '[';
    for (let index = 0; index < items.length; index++) {
      text += (index === 0 ? '' : ',') + this.child(items[index], index);
    }
    return `${text}]`;
  }

  private fields(fields: Fields, type: RestorableType): string {
    let text = '';
    for (const { name, prefix } of SORTED[this.notation.kind].get(
      this.notation,
      ownNames(fields),
    )) {
      if (type.kind === 'error' && name === 'stack') continue;
      const value = fields[name];
      if (value === undefined && this.notation.kind === 'loose') continue;
      this.spend(name.length);
      text += (text === '' ? prefix : `,${prefix}`) + this.child(value, name);
    }
    return `${this.notation.label(type)}(${text})`;
  }

  private child(value: unknown, step: string | number): string {
    try {
      return this.write(value);
    } catch (error) {
      throw Refusal.from(error).under(step);
    }
  }
}
