import type { InferOutput } from 'valibot';
import { BatchReader } from '../batch/batch-reader.js';
import { BloomFilter } from '../bloom/bloom-filter.js';
import type { Cache } from '../engine/cache.js';
import type { Engine } from '../engine/engine.js';
import type { Answer } from '../engine/read/answer.js';
import type { Definition, Invocation, Method } from '../engine/read/definition.js';
import { type Owner, Reader } from '../engine/read/reader.js';
import { HotKeys } from '../hot/hot-keys.js';
import type { Locker } from '../lock/locker.js';
import type { ReloadQueue } from '../queue/reload-queue.js';
import { Models, ownedEdition } from './models.js';
import { extend } from './options/definitions.js';
import { name as nameField, parse } from './options/fields.js';
import {
  cachedManySchema,
  cachedSchema,
  hotKeySchema,
  type ReaderSettings,
} from './options/method.schema.js';
import { originSettings } from './options/shared.schema.js';

const DEFAULT_IDLE_MS = 10 * 60_000;

type HotKeySettings = InferOutput<typeof hotKeySchema>;
type Role = 'single' | 'batch';

/** The decorators that read. */
export type ReaderKind = 'Cached' | 'CachedMany' | 'HotKey';

/** What is known of a decorated method beyond its options. */
export interface ReaderTraits {
  /** The method, before any decorator. */
  method: Method;
  /** The singleton that has it, for warm-up, a Bloom filter's source and queued reloads. */
  instance?: () => object | undefined;
  /** It may be called after its caller has gone. */
  background: boolean;
  /** False if `method(key)` is not a call that anyone makes, as with a route. Default: true. */
  plain?: boolean;
  /** Tells apart two providers of one class. It joins the variant, so invalidations reach both. */
  owner?: string;
}

/** What a reading decorator calls. */
export interface MethodReader {
  call(self: unknown, args: readonly unknown[], method: Method): Promise<unknown>;
  read(invocation: Invocation): Promise<Answer>;
}

/** Work that a reader needs done once the app's providers are ready. */
export interface Upkeep {
  start(): void | Promise<void>;
  stop?(): void;
}

/** Turns the options of reading decorators, and of `CacheService`, into the engine's readers. */
export class Readers {
  /** By role and cache, since a batch reader may belong to another class than its single reader. */
  private readonly filterOwners = new Map<string, string | undefined>();
  private readonly scoped = new Set<Cache>();
  /** The caches whose `bloom` does not say `allScopes`. */
  private readonly filteredForOneScope = new Set<Cache>();
  private readonly models = new Map<Cache, Models>();
  private readonly keyed = new Map<Cache, { model: Definition; reader: Reader }>();

  constructor(
    private readonly engine: Engine,
    private readonly defaults: Definition,
    private readonly locker: Locker,
    private readonly queue: ReloadQueue,
    private readonly keep: (upkeep: Upkeep) => void,
  ) {}

  /** The reader of a decorated method. */
  define(kind: ReaderKind, name: string, options: unknown, traits: ReaderTraits): MethodReader {
    const cache = this.cache(name);
    if (kind === 'CachedMany') return this.defineMany(cache, options ?? {}, traits);
    const reader =
      kind === 'HotKey'
        ? this.defineHot(cache, parse(hotKeySchema, options ?? {}, '@HotKey'), traits)
        : this.defineCached(cache, parse(cachedSchema, options ?? {}, '@Cached'), traits, 'single');
    cache.reader ??= reader;
    this.modelsOf(cache).addSingle(reader, traits.owner);
    if (traits.background && traits.plain !== false && this.engine.settings.reads) {
      this.keep({ start: () => this.queue.serve(reader) });
    }
    return reader;
  }

  /**
   * A reader of the plain entries of a cache, which takes the key as it is. It follows the cache's
   * decorated reader, if this app has one, so that both agree on what an entry must carry.
   */
  byKey(name: unknown, given?: ReaderSettings): Reader {
    const cache = this.cache(name);
    const model = this.modelsOf(cache).first ?? this.defaults;
    let known = this.keyed.get(cache);
    if (known?.model !== model) {
      const definition = { ...model, key: undefined, refreshAhead: false };
      known = { model, reader: new Reader(this.engine, cache, definition, cache.reader?.owner) };
      this.keyed.set(cache, known);
    }
    if (!given) return known.reader;
    const definition = { ...extend(known.reader.definition, given), checksTags: !!given.tags };
    return new Reader(this.engine, cache, definition, known.reader.owner);
  }

  private cache(name: unknown): Cache {
    return (
      this.engine.caches.get(name as string) ??
      this.engine.cache(parse(nameField, name, 'The cache name'))
    );
  }

  private modelsOf(cache: Cache): Models {
    let models = this.models.get(cache);
    if (!models) this.models.set(cache, (models = new Models()));
    return models;
  }

  private defineCached(
    cache: Cache,
    given: ReaderSettings,
    traits: ReaderTraits,
    role: Role,
  ): Reader {
    this.limit(cache, given);
    return this.shield(this.readerOf(cache, this.defaults, given, traits), given, traits, role);
  }

  private defineHot(cache: Cache, given: HotKeySettings, traits: ReaderTraits): Reader {
    if (!traits.background) throw new TypeError(`@HotKey ${NEEDS_BACKGROUND}`);
    this.limit(cache, given);
    const { refresh, idle = Math.max(DEFAULT_IDLE_MS, 2 * refresh), maxKeys, warm } = given;
    const definition = definitionOf(this.defaults, given, traits);
    const settings = { refreshMs: refresh, idleMs: idle, maxKeys, warm };
    const hotKeys = new HotKeys(this.engine, cache, definition, ownerOf(traits), settings);
    this.keep(hotKeys);
    return this.shield(hotKeys.reader, given, traits, 'single');
  }

  private defineMany(cache: Cache, options: unknown, traits: ReaderTraits): MethodReader {
    const { keyOf, ...given } = parse(cachedManySchema, options, '@CachedMany');
    const models = this.modelsOf(cache);
    let reader = this.defineCached(cache, given, traits, 'batch');
    models.addBatch(reader, traits.owner);
    let followed: Definition | undefined;
    const current = (): Reader => {
      const model = models.singleOf(traits.owner);
      if (model && model !== followed) {
        followed = model;
        reader = this.readerOf(cache, { ...model, checksTags: !!given.tags }, given, traits);
      }
      return reader;
    };
    return new BatchReader(this.engine, current, (self, item) => keyOf.call(self, item));
  }

  private readerOf(
    cache: Cache,
    base: Definition,
    given: ReaderSettings,
    traits: ReaderTraits,
  ): Reader {
    return new Reader(this.engine, cache, definitionOf(base, given, traits), ownerOf(traits));
  }

  private limit(cache: Cache, { origin }: ReaderSettings): void {
    cache.limit.settings = originSettings(cache.limit.settings, origin);
  }

  private shield(
    reader: Reader,
    { bloom }: ReaderSettings,
    traits: ReaderTraits,
    role: Role,
  ): Reader {
    const { cache } = reader;
    // A batch reader takes the scope of its single reader, which may be defined before or after it.
    if (reader.definition.scope && (bloom || role === 'single')) this.scoped.add(cache);
    if (bloom && !bloom.allScopes) this.filteredForOneScope.add(cache);
    if (this.scoped.has(cache) && this.filteredForOneScope.has(cache)) {
      throw new TypeError(NEEDS_ALL_SCOPES);
    }
    if (!bloom) return reader;
    const claim = `${role}:${cache.name}`;
    if (this.filterOwners.has(claim) && this.filterOwners.get(claim) !== traits.owner) {
      throw new TypeError(
        '`bloom` cannot serve a class that is provided twice, since each provider may have other keys',
      );
    }
    this.filterOwners.set(claim, traits.owner);
    if (cache.filter) return reader;
    const filter = new BloomFilter(this.engine, this.locker, reader, {
      ...bloom,
      rebuildMs: bloom.rebuild,
    });
    cache.filter = filter;
    this.keep(filter);
    return reader;
  }
}

const NEEDS_BACKGROUND =
  'calls the method after its caller has gone, so it needs a singleton whose arguments hold no request';

const NEEDS_ALL_SCOPES =
  '`bloom.source` runs with no scope, and one filter serves every scope of the cache. ' +
  'Make it give the keys of them all, and set `bloom.allScopes: true`';

function ownerOf({ method, instance }: ReaderTraits): Owner {
  return { method, instance: () => instance?.() };
}

function definitionOf(base: Definition, given: ReaderSettings, traits: ReaderTraits): Definition {
  if (given.staleWhileRevalidate && !traits.background) {
    throw new TypeError(`\`staleWhileRevalidate\` ${NEEDS_BACKGROUND}`);
  }
  if (given.refreshAhead === 'background' && !traits.background) {
    throw new TypeError(`\`refreshAhead: 'background'\` ${NEEDS_BACKGROUND}`);
  }
  const definition = extend(base, given);
  definition.edition = ownedEdition(definition.edition, traits.owner);
  // An argument that `vary` leaves out may be a transaction, so such a method must opt in itself.
  if (!traits.background || (given.vary && !given.refreshAhead)) definition.refreshAhead &&= true;
  if (!traits.background || (given.vary && !given.staleWhileRevalidate)) {
    definition.policy.staleWhileRevalidateMs = 0;
  }
  return definition;
}
