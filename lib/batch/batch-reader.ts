import { keyId } from '../codec/key.js';
import type { Engine } from '../engine/engine.js';
import { LocalEntry } from '../engine/local/local-entry.js';
import { Answer, settle } from '../engine/read/answer.js';
import type { Invocation, Method } from '../engine/read/definition.js';
import type { Reader } from '../engine/read/reader.js';
import { BatchLoad, type Items, type LoadMany } from './batch-load.js';

/** The most keys that one call can ask for. */
export const MAX_BATCH_KEYS = 10_000;

/** Reads a list of keys, each as a read of its own, and loads the missing ones in one call. */
export class BatchReader {
  constructor(
    private readonly engine: Engine,
    /** Asked at each call, since a single reader of the same name may be defined later. */
    private readonly reader: () => Reader,
    private readonly keyOf: (self: unknown, item: unknown) => unknown,
  ) {}

  call(self: unknown, args: readonly unknown[], method: Method): Promise<unknown> {
    return this.items({ self, args, method });
  }

  async read(invocation: Invocation): Promise<Answer> {
    return new Answer('merged', undefined, await settle(() => this.items(invocation)), false);
  }

  private async items(invocation: Invocation): Promise<unknown[]> {
    const reader = this.reader();
    const { args, inputs = args } = invocation;
    const keys = keysOf(inputs[0], reader.cache.name);
    const at = args.indexOf(inputs[0]);
    const loadMany: LoadMany = (missing) => this.load(reader, invocation, at, missing);
    if (keys.length === 0) return keys;
    if (!isUncached(reader)) return this.find(reader, invocation, at, keys, loadMany);
    reader.cache.counters.bypassed += keys.length;
    return keys.map(await loadMany(keys)).filter(exists);
  }

  private find(
    reader: Reader,
    invocation: Invocation,
    at: number,
    keys: unknown[],
    loadMany: LoadMany,
  ): Promise<unknown[]> {
    const { self, args, inputs, identity } = invocation;
    const { frozen } = reader.definition.policy;
    const isPrivate = invocation.isPrivate?.bind(invocation);
    const loads = new BatchLoad(this.engine, reader.cache, loadMany, this.engine.origin.current);
    const method = async (...one: unknown[]): Promise<unknown> =>
      (await loadMany([one[at]]))(one[at]);

    // One promise for the whole list: a promise for each key would cost as much as its decoding.
    return new Promise((resolve, reject) => {
      const items = new Array<unknown>(keys.length);
      let left = keys.length;
      const answer = (i: number, item: unknown): void => {
        items[i] = item;
        if (--left === 0) resolve(items.filter(exists));
      };
      keys.forEach((key, i) => {
        const batch = loads.member(key, i);
        const found = reader.find({
          self,
          args: args.length === 1 ? [key] : args.with(at, key),
          inputs: inputs?.with(0, key),
          method,
          identity,
          isPrivate,
          batch,
        });
        if (found instanceof LocalEntry) {
          batch.park();
          answer(i, found.snapshot.kind === 'value' ? found.snapshot.take(frozen) : undefined);
          return;
        }
        const fail = (error: Error): void => {
          batch.park();
          reject(error);
        };
        found.then((read) => {
          batch.park();
          try {
            answer(i, reader.count(read).snapshot?.kind === 'thrown' ? undefined : read.take());
          } catch (error) {
            fail(error as Error);
          }
        }, fail);
      });
    });
  }

  /** Calls the method with each key once. */
  private async load(
    { cache, definition }: Reader,
    { self, args, method }: Invocation,
    at: number,
    keys: unknown[],
  ): Promise<Items> {
    const idOf = (key: unknown): string => keyId(key, definition.types);
    const wanted = new Map(keys.map((key) => [idOf(key), key]));
    const list = args[at] instanceof Set ? new Set(wanted.values()) : [...wanted.values()];
    const items: unknown = await Reflect.apply(method, self, args.with(at, list));
    const mistake = (what: string): TypeError =>
      new TypeError(`The method of "${cache.name}" ${what}`);
    if (!Array.isArray(items)) throw mistake('must return an array of items');

    const byId = new Map<string, unknown>();
    let stray: string | undefined;
    for (const item of items.filter(exists)) {
      const key = this.keyOf(self, item);
      if (key === undefined) throw mistake('returned an item for which `keyOf` is undefined');
      const id = idOf(key);
      if ((byId.get(id) ?? item) !== item) throw mistake(`returned two items for the key ${id}`);
      if (wanted.has(id)) byId.set(id, item);
      else stray = id;
    }
    // The stray item may be the missing key's in another spelling, which is then not absent.
    if (stray !== undefined && byId.size < wanted.size) {
      throw mistake(
        `returned an item with the key ${stray}, which was not asked for. ` +
          'Spell the keys as `keyOf` does, as in letter case',
      );
    }
    return (key) => byId.get(idOf(key));
  }
}

/** Then the whole list goes to the method at once, where each key would bypass the cache alone. */
function isUncached(reader: Reader): boolean {
  const { scope } = reader.definition;
  return reader.isBypassed() || (scope !== undefined && (scope() ?? '') === '');
}

function keysOf(list: unknown, name: string): unknown[] {
  if (!Array.isArray(list) && !(list instanceof Set)) {
    throw new TypeError(`The first argument of "${name}" must be an array of keys`);
  }
  const keys = [...(list as Iterable<unknown>)];
  if (keys.length > MAX_BATCH_KEYS) {
    throw new RangeError(
      `${keys.length} keys of "${name}" are more than the limit of ${MAX_BATCH_KEYS}`,
    );
  }
  return keys;
}

function exists(item: unknown): boolean {
  return item !== undefined && item !== null;
}
