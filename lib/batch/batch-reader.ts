import { keyId } from '../codec/key.js';
import type { Engine } from '../engine/engine.js';
import { LocalEntry } from '../engine/local/local-entry.js';
import { Answer, settle } from '../engine/read/answer.js';
import type { Batch, Invocation, Method } from '../engine/read/definition.js';
import { Seat } from '../engine/read/origin-limit.js';
import type { Reader } from '../engine/read/reader.js';

/** The most keys that one call can ask for. */
export const MAX_BATCH_KEYS = 10_000;

/** Calls the method with some keys, and gives each key's item. */
type LoadMany = (keys: unknown[]) => Promise<(key: unknown) => unknown>;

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
    const { self, args, inputs = args } = invocation;
    const keys = keysOf(inputs[0], reader.cache.name);
    const at = args.indexOf(inputs[0]);
    const loadMany: LoadMany = (missing) => this.load(reader, invocation, args.with(at, missing));

    if (reader.isBypassed()) {
      reader.cache.counters.bypassed += keys.length;
      return keys.length === 0 ? [] : keys.map(await loadMany(keys)).filter(exists);
    }

    const loads = new BatchLoad(this.engine, reader, keys.length, loadMany);
    const loadOne = async (...single: unknown[]): Promise<unknown> =>
      (await loadMany([single[at]]))(single[at]);
    const { identity } = invocation;
    const { frozen } = reader.definition.policy;
    let waits = false as boolean;
    const items = keys.map((key) => {
      const batch = loads.member(key);
      const found = reader.find({
        ...{ self, args: args.with(at, key), method: loadOne, identity, batch },
        inputs: inputs === args ? undefined : inputs.with(0, key),
        isPrivate: invocation.isPrivate?.bind(invocation),
      });
      if (found instanceof LocalEntry) {
        batch.park();
        return found.snapshot.kind === 'value' ? found.snapshot.take(frozen) : undefined;
      }
      waits = true;
      return found.then(
        (answer) => {
          batch.park();
          return reader.count(answer).snapshot?.kind === 'thrown' ? undefined : answer.take();
        },
        (error: unknown) => {
          batch.park();
          throw error;
        },
      );
    });
    return (waits ? await Promise.all(items) : items).filter(exists);
  }

  private async load(
    { cache, definition }: Reader,
    { self, method }: Invocation,
    args: unknown[],
  ): ReturnType<LoadMany> {
    const items: unknown = await Reflect.apply(method, self, args);
    if (!Array.isArray(items)) {
      throw new TypeError(`The method of "${cache.name}" must return an array of items`);
    }
    const byId = new Map<string, unknown>();
    for (const item of items.filter(exists)) {
      const key = this.keyOf(self, item);
      if (key === undefined) throw new TypeError(`\`keyOf\` of "${cache.name}" returned undefined`);
      const id = keyId(key, definition.types);
      if (byId.has(id) && byId.get(id) !== item) {
        throw new TypeError(`The method of "${cache.name}" returned two items for the key ${id}`);
      }
      byId.set(id, item);
    }
    return (key) => byId.get(keyId(key, definition.types));
  }
}

/** Calls the method once each key has been answered, or waits for another's load, or is missing. */
class BatchLoad {
  private readonly seat: Seat;
  private missing: { keys: unknown[]; start(): void; items: ReturnType<LoadMany> } | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly reader: Reader,
    private undecided: number,
    private readonly loadMany: LoadMany,
  ) {
    this.seat = new Seat(reader.cache.limit, engine.origin.current);
  }

  member(key: unknown): Batch {
    let decided = false;
    const decide = (): void => {
      if (!decided) this.undecided--;
      decided = true;
      if (this.undecided === 0) this.missing?.start();
    };
    return {
      seat: this.seat,
      park: decide,
      load: async (): Promise<unknown> => {
        const missing = (this.missing ??= this.gather());
        missing.keys.push(key);
        decide();
        return (await missing.items)(key);
      },
    };
  }

  private gather(): NonNullable<BatchLoad['missing']> {
    const keys: unknown[] = [];
    let start!: () => void;
    const items = new Promise<void>((resolve) => (start = resolve)).then(() => {
      this.missing = undefined;
      return this.engine.origin.load(this.reader.cache, this.seat, () => this.loadMany(keys));
    }) as ReturnType<LoadMany>;
    return { keys, start, items };
  }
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
