import { Refusal } from '../refusal.js';
import { ARRAY, BUFFER, DATE } from '../types/builtins.js';
import type { CodedType, FieldsType } from '../types/object-type.js';
import { isDense, ownNames, type Fields } from '../types/properties.js';
import type { TypeRegistry } from '../types/type-registry.js';
import { ByteWriter } from './byte-writer.js';
import { CYCLIC, SHARED, Tag } from './format.js';
import type { ShapeCache } from './shape-cache.js';

const MAX_DEPTH = 500;
const NONE: readonly string[] = [];

/** Walks one value, checks that every part can be restored, and writes it. Throws a `Refusal`. */
export class ValueWriter {
  private readonly out: ByteWriter;
  private readonly positions = new Map<object, number>();
  private readonly ancestors: object[] = [];
  private readonly indices = new Map<string, number>();
  private table = '';
  /** The position of the innermost object whose codec's data is being written. */
  private codecAt = -1;

  constructor(
    private readonly types: TypeRegistry,
    private readonly shapes: ShapeCache,
    maxBytes: number,
  ) {
    this.out = new ByteWriter(maxBytes);
  }

  /** The stored form of the value. */
  encode(value: unknown): Buffer {
    this.write(value);
    return this.out.finish(this.table);
  }

  private write(value: unknown): void {
    const { out } = this;
    if (typeof value === 'string') {
      out.text(value);
    } else if (typeof value === 'number') {
      if (Object.is(value, value & 0x7fffffff)) out.counted(Tag.natural, value);
      else out.double(Tag.double, value);
    } else if (typeof value === 'object') {
      if (value === null) out.tag(Tag.null);
      else this.object(value);
    } else if (typeof value === 'boolean') {
      out.tag(value ? Tag.true : Tag.false);
    } else if (value === undefined) {
      out.tag(Tag.undefined);
    } else if (typeof value === 'bigint') {
      out.tag(Tag.bigint);
      out.text(value.toString(16));
    } else {
      throw new Refusal(`is a ${typeof value}`);
    }
  }

  private object(value: object): void {
    const earlier = this.positions.get(value);
    if (earlier !== undefined) {
      this.reference(value, earlier);
      return;
    }
    this.positions.set(value, this.out.position);
    if (this.ancestors.push(value) > MAX_DEPTH) {
      throw new Refusal(`is nested more than ${MAX_DEPTH} levels deep`, 'Return a flatter value.');
    }

    const type = this.types.typeOf(value);
    if (type === ARRAY && isDense(value as unknown[])) this.items(value as unknown[]);
    else if ('encode' in type) this.coded(value, type);
    else this.fields(value as Fields, type);
    this.ancestors.pop();
  }

  private reference(value: object, position: number): void {
    const cyclic = this.ancestors.includes(value);
    if (cyclic && position <= this.codecAt) {
      // The codec would be asked to decode an object that is not complete yet.
      throw new Refusal(
        'is a circular reference through a codec',
        'Leave it out of what the codec stores.',
      );
    }
    this.out.mark(position, cyclic ? SHARED | CYCLIC : SHARED);
    this.out.counted(Tag.reference, position);
  }

  private items(items: readonly unknown[]): void {
    const count = items.length;
    this.out.counted(Tag.array, count);
    let index = 0;
    try {
      for (; index < count; index++) this.write(items[index]);
    } catch (error) {
      throw Refusal.from(error).under(index);
    }
  }

  private coded(value: object, type: CodedType): void {
    const stored = type.encode(value);
    if (type === DATE) {
      this.out.double(Tag.date, stored as number);
    } else if (type === BUFFER) {
      this.out.bytes(stored as Buffer);
    } else {
      const outer = this.codecAt;
      if (type.kind === 'custom') this.codecAt = this.out.position;
      this.out.counted(Tag.coded, this.indexOf(this.shapes.lineOf(type, NONE, NONE)));
      this.write(stored);
      this.codecAt = outer;
    }
  }

  private fields(fields: Fields, type: FieldsType): void {
    let names = ownNames(fields);
    if (type.kind === 'error') names = names.filter((name) => name !== 'stack');
    const allVisible = type.kind !== 'error' && Object.keys(fields).length === names.length;
    const hidden = allVisible
      ? NONE
      : names.filter((name) => !Object.prototype.propertyIsEnumerable.call(fields, name));
    this.out.counted(Tag.fields, this.indexOf(this.shapes.lineOf(type, names, hidden)));

    for (const name of names) {
      try {
        const property = Object.getOwnPropertyDescriptor(fields, name) as PropertyDescriptor;
        if (property.writable === undefined) throw new Refusal('is an accessor');
        this.write(property.value);
      } catch (error) {
        throw Refusal.from(error).under(name);
      }
    }
  }

  private indexOf(line: string): number {
    let index = this.indices.get(line);
    if (index === undefined) {
      index = this.indices.size;
      this.indices.set(line, index);
      this.table += index === 0 ? line : `\n${line}`;
      this.out.checkSize(this.table.length);
    }
    return index;
  }
}
