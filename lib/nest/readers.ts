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
  readonly hotKeys = new Map<string, HotKeys>();
  readonly filters = new Map<string, BloomFilter>();
  private readonly keyed = new WeakMap<Cache, { from: Reader | undefined; reader: Reader }>();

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
    if (kind === 'CachedMany') return this.defineMany(cache, options, traits);
    const owner = ownerOf(traits);
    let given: ReaderSettings;
    let reader: Reader;
    if (kind === 'HotKey') {
      const hot = (given = parse(hotKeySchema, options ?? {}, '@HotKey'));
      const definition = this.definitionOf(this.defaults, hot, traits);
      if (!traits.background) throw new TypeError(`@HotKey ${NEEDS_BACKGROUND}`);
      if (hot.warm.length > 0 && definition.scope) {
        throw new TypeError(
          '`warm` cannot load a scoped method, since start-up has no scope. Set `scope: false`, or leave `warm` out',
        );
      }
      this.limit(cache, hot);
      const {
        refresh: refreshMs,
        idle = Math.max(DEFAULT_IDLE_MS, 2 * refreshMs),
        maxKeys,
        warm,
      } = hot;
      const hotKeys = new HotKeys(this.engine, cache, definition, owner, {
        refreshMs,
        idleMs: idle,
        maxKeys,
        warm,
      });
      this.hotKeys.set(name, hotKeys);
      this.keep(hotKeys);
      reader = hotKeys.reader;
    } else {
      given = parse(cachedSchema, options ?? {}, '@Cached');
      this.limit(cache, given);
      reader = new Reader(
        this.engine,
        cache,
        this.definitionOf(this.defaults, given, traits),
        owner,
      );
    }
    cache.reader ??= reader;
    this.shield(reader, given, traits);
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
    let known = this.keyed.get(cache);
    if (!known || known.from !== cache.reader) {
      const base = cache.reader?.definition ?? this.defaults;
      const definition = { ...base, key: undefined, onRead: undefined, refreshAhead: false };
      known = {
        from: cache.reader,
        reader: new Reader(this.engine, cache, definition, cache.reader?.owner),
      };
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

  private defineMany(cache: Cache, options: unknown, traits: ReaderTraits): MethodReader {
    const { keyOf, ...given } = parse(cachedManySchema, options ?? {}, '@CachedMany');
    const owner = ownerOf(traits);
    let reader = new Reader(
      this.engine,
      cache,
      this.definitionOf(this.defaults, given, traits),
      owner,
    );
    let followed: Reader | undefined;
    const current = (): Reader => {
      if (cache.reader && followed !== cache.reader) {
        followed = cache.reader;
        const base = boundTo(followed);
        const definition = {
          ...this.definitionOf(base, given, { ...traits, owner: undefined }),
          checksTags: !!given.tags,
        };
        reader = new Reader(this.engine, cache, definition, owner);
      }
      return reader;
    };
    this.limit(cache, given);
    this.shield(reader, given, traits);
    return new BatchReader(this.engine, current, (self, item) => keyOf.call(self, item));
  }

  private definitionOf(base: Definition, given: ReaderSettings, traits: ReaderTraits): Definition {
    const definition = extend(base, given);
    if (traits.owner !== undefined) definition.edition = [definition.edition, traits.owner];
    // An argument that `vary` leaves out may be a transaction, which will have ended.
    definition.refreshAhead &&= traits.background && (given.refreshAhead ?? !definition.vary);
    if (!traits.background) {
      if (given.staleWhileRevalidate)
        throw new TypeError(`\`staleWhileRevalidate\` ${NEEDS_BACKGROUND}`);
      definition.policy.staleWhileRevalidateMs = 0;
    }
    return definition;
  }

  private limit(cache: Cache, { origin }: ReaderSettings): void {
    cache.limit.settings = originSettings(cache.limit.settings, origin);
  }

  private shield(reader: Reader, { bloom }: ReaderSettings, traits: ReaderTraits): void {
    const { cache } = reader;
    if (!bloom || cache.filter || !this.engine.settings.reads) return;
    if (traits.owner !== undefined) {
      throw new TypeError(
        '`bloom` cannot serve a class that is provided twice, since each provider may have other keys',
      );
    }
    const filter = new BloomFilter(this.engine, this.locker, reader, {
      ...bloom,
      rebuildMs: bloom.rebuild,
    });
    cache.filter = filter;
    this.filters.set(cache.name, filter);
    this.keep(filter);
  }
}

const NEEDS_BACKGROUND =
  'calls the method after its caller has gone, so it needs a singleton whose arguments hold no request';

function ownerOf({ method, instance }: ReaderTraits): Owner {
  return { method, instance: () => instance?.() };
}

/** A reader's definition for the use of another method, whose `this` may be another object. */
function boundTo({ definition, owner }: Reader): Definition {
  const own = (invocation: Invocation): Invocation => ({
    ...invocation,
    self: owner?.instance() ?? invocation.self,
  });
  const { key, vary, tags, acceptKey, ttl, unless, version } = definition;
  return {
    ...definition,
    onRead: undefined,
    key: key && ((invocation) => key(own(invocation))),
    vary: vary && ((invocation) => vary(own(invocation))),
    tags: tags && ((invocation) => tags(own(invocation))),
    acceptKey: acceptKey && ((value, invocation) => acceptKey(value, own(invocation))),
    ttl: ttl && ((value, invocation) => ttl(value, own(invocation))),
    unless: unless && ((value, invocation) => unless(value, own(invocation))),
    version: version && ((value, invocation) => version(value, own(invocation))),
  };
}
