import { Inject } from '@nestjs/common';
import { ModuleRef, ModulesContainer } from '@nestjs/core';
import type { ReaderKind } from '../readers.js';
import type { WriterKind } from '../writers.js';

const READER_KINDS: readonly string[] = ['Cached', 'CachedMany', 'HotKey'] satisfies ReaderKind[];

/** Any method. */
export type Method = (this: unknown, ...args: unknown[]) => unknown;

/** What runs in place of a decorated method. */
export type Intercept = (self: object, args: unknown[]) => unknown;

/** One use of a decorator. It belongs to a class, so every app that has the class shares it. */
export interface Declaration<Kind = ReaderKind | WriterKind> {
  readonly kind: Kind;
  readonly options: unknown;
  readonly prototype: object;
  readonly key: string | symbol;
  /** The method as the decorator found it. */
  readonly method: Method;
  /** The method as the decorator left it. */
  readonly wrapper: Method;
}

/** What a decorated method needs from the provider that its object came from. */
export interface Bindings {
  readonly bound: ReadonlyMap<Declaration, Intercept>;
  bind(declaration: Declaration): Intercept;
}

export const BINDINGS = Symbol.for('nestjs-breakwater:bindings');
export const MODULE = Symbol.for('nestjs-breakwater:module');
export const CONTAINER = Symbol.for('nestjs-breakwater:container');
export const RESOLVE = Symbol.for('nestjs-breakwater:resolve');
const DECLARATION = Symbol.for('nestjs-breakwater:declaration');
const DECLARATIONS = Symbol.for('nestjs-breakwater:declarations');

/** An app's modules. They have `RESOLVE` if CachingModule is among them. */
export type Container = ModulesContainer & { [RESOLVE]?: (instance: Instance) => Bindings };

/** An object with decorated methods. One that was built by hand has none of these properties. */
export interface Instance {
  [BINDINGS]?: Bindings;
  [MODULE]?: ModuleRef;
  [CONTAINER]?: Container;
}

export function isReader(declaration: Declaration): declaration is Declaration<ReaderKind> {
  return READER_KINDS.includes(declaration.kind);
}

function ownDeclarations(prototype: object): Declaration[] {
  return (Reflect.getOwnMetadata(DECLARATIONS, prototype) ?? []) as Declaration[];
}

/** The declarations of a prototype and of those it inherits from, nearest first. */
export function declarationsOf(prototype: object | null): Declaration[] {
  if (prototype === null) return [];
  return [...ownDeclarations(prototype), ...declarationsOf(Reflect.getPrototypeOf(prototype))];
}

/** A declaration whose method a mixin helper copied into a class that does not inherit it. */
export function copiedInto(prototype: object | null): Declaration | undefined {
  if (prototype === null) return undefined;
  const descriptors: PropertyDescriptor[] = Object.values(
    Object.getOwnPropertyDescriptors(prototype),
  );
  for (const { value } of descriptors) {
    if (typeof value !== 'function') continue;
    const found = Reflect.getOwnMetadata(DECLARATION, value as Method) as Declaration | undefined;
    if (found && !declarationsOf(prototype).includes(found)) return found;
  }
  return copiedInto(Reflect.getPrototypeOf(prototype));
}

function firstBindings(instance: Instance): Bindings | undefined {
  const container = instance[CONTAINER];
  const resolve = container && container[RESOLVE];
  return resolve && resolve(instance);
}

function wrap(found: Omit<Declaration, 'wrapper'>): Declaration {
  const { method } = found;

  function wrapper(this: unknown, ...args: unknown[]): unknown {
    const self = this as Instance | undefined;
    const bindings = self && (self[BINDINGS] ?? firstBindings(self));
    if (!bindings) return method.apply(self, args);
    return (bindings.bound.get(declaration) ?? bindings.bind(declaration))(self, args);
  }

  // Decorators that ran earlier left their metadata on the function, and Swagger goes by its name.
  Object.defineProperties(wrapper, {
    name: { value: method.name },
    length: { value: method.length },
  });
  for (const key of Reflect.getOwnMetadataKeys(method)) {
    Reflect.defineMetadata(key, Reflect.getOwnMetadata(key, method), wrapper);
  }

  const declaration: Declaration = { ...found, wrapper };
  Reflect.defineMetadata(DECLARATION, declaration, wrapper);
  return declaration;
}

/** Makes the decorator that records a declaration and puts its wrapper in the method's place. */
export function declare(kind: ReaderKind | WriterKind, options: unknown): MethodDecorator {
  return (prototype, key, descriptor: PropertyDescriptor | undefined) => {
    const isStatic = typeof prototype === 'function';
    const where = `@${kind} on ${(isStatic ? prototype : prototype.constructor).name}.${String(key)}`;
    if (isStatic || typeof descriptor?.value !== 'function') {
      throw new TypeError(`${where}: only an instance method belongs to an app. Make it one.`);
    }

    const declaration = wrap({ kind, options, prototype, key, method: descriptor.value as Method });
    const siblings = ownDeclarations(prototype);
    const rival = siblings.find((other) => other.key === key && isReader(other));
    if (rival && isReader(declaration)) {
      throw new TypeError(`${where}: the method has @${rival.kind} already. Keep one of the two.`);
    }

    // Nest injects these in every scope, and both exist with or without CachingModule.
    if (declarationsOf(prototype).length === 0) {
      Inject(ModuleRef)(prototype, MODULE);
      Inject(ModulesContainer)(prototype, CONTAINER);
    }
    Reflect.defineMetadata(DECLARATIONS, [...siblings, declaration], prototype);
    descriptor.value = declaration.wrapper;
  };
}
