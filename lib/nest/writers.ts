import { encodeVersion } from '../codec/version.js';
import type { Method } from '../engine/read/definition.js';
import { resourceOf } from '../lock/resource.js';
import { options, parse } from './options/fields.js';
import { cachePutSchema, invalidationsSchema, lockedSchema } from './options/method.schema.js';
import type { Runtime } from './runtime.js';

/** The decorators that wrap a method without caching it. */
export type WriterKind = keyof typeof WRITERS;

/** What a writing decorator calls. */
export interface MethodWriter {
  /** The caches that it writes to. */
  names: string[];
  call(self: unknown, args: readonly unknown[], method: Method): Promise<unknown>;
}

type Factory = (runtime: Runtime, given: unknown, defaultName: string) => MethodWriter;

const invalidate: Factory = ({ writes }, given) => {
  const specs = parse(invalidationsSchema, given, '@Invalidate');
  if (specs.length === 0) throw new TypeError('@Invalidate: the list of targets is empty');
  return {
    names: specs.flatMap(({ name }) => name ?? []),
    call: async (self, args, method) =>
      (await writes.invalidate(specs, { self, args }, () => Reflect.apply(method, self, args)))
        .value,
  };
};

const cachePut: Factory = ({ writes, readers }, given) => {
  const spec = parse(cachePutSchema, given, '@CachePut');
  const { name, key, version, ttl, tags, scope, schemaVersion } = spec;
  return {
    names: [name],
    call: async (self, args, method) => {
      // The entry's callbacks get the reader's arguments, and these get the writer's.
      const reader = readers.byKey(name, {
        ...{ scope, schemaVersion },
        ttl: typeof ttl === 'function' ? (value) => ttl.call(self, value, ...args) : ttl,
        tags: typeof tags === 'function' ? () => tags.call(self, ...args) : tags,
      });
      const written = await writes.put(
        reader,
        key ? key.call(self, ...args) : args[0],
        (value) => encodeVersion(version.call(self, value, ...args)),
        spec,
        () => Reflect.apply(method, self, args),
      );
      return written.value;
    },
  };
};

const locked: Factory = ({ writes, locker, types }, given, defaultName) => {
  const { name = defaultName, key, ...terms } = parse(lockedSchema, given ?? {}, '@Locked');
  return {
    names: [],
    call: async (self, args, method) => {
      const value = key?.call(self, ...args);
      if (key && value === undefined)
        throw new TypeError(`The key to lock in "${name}" is undefined`);
      const resource = key ? resourceOf(name, value, types) : name;
      return locker.run(resource, writes.lockTerms(terms), (): unknown =>
        Reflect.apply(method, self, args),
      );
    },
  };
};

const writeScope: Factory = ({ engine }, given) => {
  parse(options({}), given ?? {}, '@WriteScope');
  return {
    names: [],
    call: (self, args, method) =>
      engine.writes.scope((): unknown => Reflect.apply(method, self, args)),
  };
};

/** Makes the writer of each decorator from its options. */
export const WRITERS = {
  Invalidate: invalidate,
  CachePut: cachePut,
  Locked: locked,
  WriteScope: writeScope,
};
