import { digest } from '../digest.js';
import { BUILTINS, DATE } from './builtins.js';
import { BARE, PLAIN, type ObjectType, type OpaqueType } from './object-type.js';
import type { Class } from './type-codec.js';

const NATIVE_SOURCE = /^function [\w$]*\(\) \{\s*\[native code\]\s*\}$/;
const NATIVE_ERROR = /^(?:Aggregate|Eval|Range|Reference|Syntax|Type|URI)?Error$/;

/** A read of a `#field`: as written, as TypeScript, Babel, SWC and esbuild lower it, or from a WeakMap. */
const PRIVATE_STATE =
  /\.#[\p{ID_Start}$_]|class_?private_?field_?(?:get|loose)|__privateGet|\.get\(this\)/iu;

/** Inherited members that give away an object tied to something live. */
const LIVE_MEMBERS: Readonly<Record<string, string>> = {
  then: 'a promise',
  pipe: 'a stream',
  removeAllListeners: 'an event emitter',
  $isMongooseDocumentPrototype: 'a Mongoose document',
  getDataValue: 'a Sequelize model',
  __helper: 'a MikroORM entity',
};

/** Built-ins that Node writes in JavaScript. */
const NODE_CLASSES: readonly Class[] = [Buffer, URL, URLSearchParams];

function sourceOf(type: Class): string {
  return Function.prototype.toString.call(type);
}

/** Goes by source and not by identity, because a test runner's sandbox has built-ins of its own. */
function isBuiltin(type: Class): boolean {
  return NODE_CLASSES.includes(type) || NATIVE_SOURCE.test(sourceOf(type));
}

function classOf(prototype: object): Class | undefined {
  const type: unknown = Object.getOwnPropertyDescriptor(prototype, 'constructor')?.value;
  return typeof type === 'function' ? type : undefined;
}

/** The class of each prototype in a chain, nearest first. */
function lineage(prototype: object | null): (Class | undefined)[] {
  return prototype === null
    ? []
    : [classOf(prototype), ...lineage(Object.getPrototypeOf(prototype) as object | null)];
}

/** Parsers make their dictionaries from an empty prototype that inherits nothing. */
function isEmptyChain(prototype: object | null): boolean {
  return (
    prototype === null ||
    (Reflect.ownKeys(prototype).length === 0 &&
      isEmptyChain(Object.getPrototypeOf(prototype) as object | null))
  );
}

function opaque(what: string): OpaqueType {
  return { kind: 'opaque', reason: `is ${what}` };
}

/** Names a class alike in every process that runs the same code, and apart from its namesakes. */
export function classId(type: Class): string {
  const written = [type, ...lineage(type.prototype as object)].filter((link) => link !== undefined);
  return `${type.name}#${digest(written.map(sourceOf).join('\n')).slice(0, 11)}`;
}

/** Decides from a prototype alone how its objects can be restored. */
export function inspectPrototype(prototype: object): ObjectType {
  if (isEmptyChain(prototype)) return BARE;

  const chain = lineage(prototype);
  const [type] = chain;
  // Fake timers put a subclass in the global's place.
  if (prototype === Date.prototype) return DATE;
  if (type && isBuiltin(type)) {
    const known = type.name === 'Object' ? PLAIN : BUILTINS.get(type.name);
    if (known) return known;
  }

  const live = Object.entries(LIVE_MEMBERS).find(([member]) => member in prototype);
  if (live) return opaque(live[1]);

  const classes = chain.filter((link) => link !== undefined);
  if (type?.prototype !== prototype || classes.length < chain.length) {
    return opaque('an object whose prototype belongs to no class');
  }

  const instance = `an instance of ${type.name || 'an anonymous class'}`;
  const bases = classes.filter((link) => isBuiltin(link) && link.name !== 'Object');
  if (bases.some((base) => !NATIVE_ERROR.test(base.name))) {
    return opaque(`${instance}, which keeps state in internal slots`);
  }
  if (classes.some((link) => PRIVATE_STATE.test(sourceOf(link)))) {
    return opaque(`${instance}, which keeps state in #private fields`);
  }
  return { kind: bases.length > 0 ? 'error' : 'fields', id: classId(type), prototype };
}
