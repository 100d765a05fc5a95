import { randomUUID } from 'node:crypto';
import { types as is } from 'node:util';
import { LRUCache } from 'lru-cache';
import { Refusal } from '../refusal.js';
import { ARRAY, BUILTINS } from './builtins.js';
import { classId, inspectPrototype } from './inspect-class.js';
import {
  BARE,
  PLAIN,
  type FieldsType,
  type ObjectType,
  type RestorableType,
} from './object-type.js';
import type { CacheType, Class, TypeCodec } from './type-codec.js';

/** Bounds the memory of a program that keeps making classes. A forgotten class is a miss. */
const MAX_LEARNED_CLASSES = 10_000;

/** Stands for an id that more than one class has claimed. */
const AMBIGUOUS = Symbol('ambiguous');

function isCodec(item: CacheType): item is TypeCodec {
  return typeof item !== 'function';
}

function isClass(type: unknown): type is Class<object> {
  return typeof type === 'function' && typeof type.prototype === 'object';
}

/** The classes that one application can restore: those it was given, and those it has encoded. */
export class TypeRegistry {
  /** Changes whenever an id stops meaning what it meant. */
  revision = 0;

  private readonly byPrototype = new WeakMap<object, ObjectType>();
  private readonly declared = new Map<string, RestorableType>([
    ...BUILTINS,
    [PLAIN.id, PLAIN],
    [BARE.id, BARE],
  ]);
  // Bounded by size, since `max` would allocate all its slots in advance.
  private readonly learned = new LRUCache<string, FieldsType | typeof AMBIGUOUS>({
    maxSize: MAX_LEARNED_CLASSES,
    sizeCalculation: (): number => 1,
  });

  /** @throws TypeError if an item is neither a codec nor a class that can be restored without one. */
  constructor(private readonly types: readonly CacheType[] = []) {
    for (const item of new Set(types)) this.declare(item);
  }

  /**
   * A registry with the same declared types that learns on its own. One for each cache keeps apart
   * even classes with the same name and the same source, of which each process has met only one.
   */
  fork(): TypeRegistry {
    return new TypeRegistry(this.types);
  }

  /** The type that a stored id stands for, if this process knows it. */
  find(id: string): RestorableType | undefined {
    const type = this.declared.get(id) ?? this.learned.get(id);
    return type === AMBIGUOUS ? undefined : type;
  }

  /** Whether an object's class was declared with a codec. */
  hasCodec(value: object): boolean {
    return this.byPrototype.get(Object.getPrototypeOf(value) as object)?.kind === 'custom';
  }

  /** How to encode an object. Learns its class, or throws a `Refusal`. */
  typeOf(value: object): RestorableType {
    if (is.isProxy(value)) throw new Refusal('is a proxy');
    const prototype = Object.getPrototypeOf(value) as object | null;
    if (prototype === Object.prototype) return PLAIN;
    if (prototype === Array.prototype) return ARRAY;
    if (prototype === null) return BARE;

    const type = this.byPrototype.get(prototype) ?? this.learn(prototype);
    if (type.kind === 'opaque') throw new Refusal(type.reason);
    return type;
  }

  private declare(item: CacheType): void {
    const owner: unknown = isCodec(item) ? (item as Partial<TypeCodec> | undefined)?.type : item;
    if (
      !isClass(owner) ||
      (isCodec(item) &&
        [typeof item.encode, typeof item.decode].some((kind) => kind !== 'function'))
    ) {
      throw new TypeError(
        `types[${this.types.indexOf(item)}] must be a class or a codec with type, encode and decode.`,
      );
    }
    const type: ObjectType = isCodec(item)
      ? {
          kind: 'custom',
          id: `codec:${item.name ?? classId(owner)}`,
          encode: item.encode.bind(item),
          decode: item.decode.bind(item),
        }
      : inspectPrototype(owner.prototype);

    if (type.kind === 'opaque') {
      throw new TypeError(
        `${owner.name} in \`types\` needs a codec: each of its objects ${type.reason}.`,
      );
    }
    if (this.byPrototype.has(owner.prototype)) {
      throw new TypeError(`${owner.name} is in \`types\` twice.`);
    }
    if ((this.declared.get(type.id) ?? type) !== type) {
      throw new TypeError(
        `Two items of \`types\` cannot be told apart from ${owner.name}. Give each a codec with its own \`name\`.`,
      );
    }
    this.declared.set(type.id, type);
    this.byPrototype.set(owner.prototype, type);
  }

  private learn(prototype: object): ObjectType {
    const type = inspectPrototype(prototype);
    if (!('prototype' in type) || type.prototype !== prototype) {
      this.byPrototype.set(prototype, type);
      return type;
    }

    const twin = this.learned.get(type.id);
    if (twin === undefined && !this.declared.has(type.id)) return this.remember(type, type.id);

    // Another process may have met these twins in the other order, so neither keeps the shared id.
    this.learned.set(type.id, AMBIGUOUS);
    if (twin !== undefined && twin !== AMBIGUOUS) {
      this.remember(twin, `${type.id}@${randomUUID()}`);
      this.revision++;
    }
    return this.remember(type, `${type.id}@${randomUUID()}`);
  }

  private remember(type: FieldsType, id: string): FieldsType {
    const named: FieldsType = { ...type, id };
    this.learned.set(id, named);
    this.byPrototype.set(type.prototype as object, named);
    return named;
  }
}
