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

/** Bounds the memory of a program that keeps making classes. */
const MAX_CLASSES = 10_000;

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
  /** Classes under an id that other processes derive too. None is forgotten, or a twin could take its id. */
  private readonly learned = new Map<string, FieldsType | typeof AMBIGUOUS>();
  /** Classes under an id that only this registry knows. `max` would allocate every slot in advance. */
  private readonly local = new LRUCache<string, FieldsType>({
    maxSize: MAX_CLASSES,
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
    const type = this.declared.get(id) ?? this.learned.get(id) ?? this.local.get(id);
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
    if (isCodec(item) && (owner === Object || owner === Array)) {
      throw new TypeError(
        `${owner.name} cannot have a codec in \`types\`: it is what codecs encode to.`,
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
    const found = inspectPrototype(prototype);
    const type =
      'prototype' in found && found.prototype === prototype ? this.claimId(found) : found;
    this.byPrototype.set(prototype, type);
    return type;
  }

  private claimId(type: FieldsType): FieldsType {
    const twin = this.learned.get(type.id);
    if (twin === undefined && !this.declared.has(type.id) && this.learned.size < MAX_CLASSES) {
      this.learned.set(type.id, type);
      return type;
    }
    if (twin !== undefined && twin !== AMBIGUOUS) {
      // Another process may have met the twins in the other order, so neither keeps the id.
      this.learned.set(type.id, AMBIGUOUS);
      this.byPrototype.set(twin.prototype as object, this.withLocalId(twin));
      this.revision++;
    }
    return this.withLocalId(type);
  }

  private withLocalId(type: FieldsType): FieldsType {
    const renamed: FieldsType = { ...type, id: `${type.id}@${randomUUID()}` };
    this.local.set(renamed.id, renamed);
    return renamed;
  }
}
