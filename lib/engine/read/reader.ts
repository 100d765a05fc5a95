import type { Cache } from '../cache.js';
import type { Engine } from '../engine.js';
import { LocalEntry } from '../local/local-entry.js';
import type { LocalTier } from '../local/local-tier.js';
import type { CacheCounters } from '../monitor.js';
import { Answer, type Outcome, settle } from './answer.js';
import { Call, includesTags, tagGuards } from './call.js';
import {
  type Address,
  addressOf,
  type Definition,
  type Invocation,
  type Method,
  MethodCall,
  understands,
} from './definition.js';
import { bypass } from './read-path.js';

const COUNTER_OF: Record<Outcome, keyof CacheCounters> = {
  memory: 'memoryHits',
  store: 'storeHits',
  stale: 'staleHits',
  loaded: 'misses',
  merged: 'merged',
  fenced: 'fenced',
  unavailable: 'unavailable',
  bypassed: 'bypassed',
  rejected: 'rejected',
};

/** Where a reader's method lives, for the work that no caller starts. */
export interface Owner {
  method: Method;
  instance(): unknown;
}

/** The way into one cache for one method, or one set of options: memory, or else the read path. */
export class Reader {
  private readonly local: LocalTier | undefined;
  private readonly frozen: boolean;
  /** A call's one argument is its place in memory, so a hit needs no address. */
  private readonly shortcut: LocalTier | undefined;

  constructor(
    private readonly engine: Engine,
    readonly cache: Cache,
    readonly definition: Definition,
    readonly owner?: Owner,
  ) {
    const { policy, key, vary, scope, edition, checksTags, onRead } = definition;
    this.frozen = policy.frozen;
    this.local = policy.local && policy.reads ? engine.local : undefined;
    const plain = !key && !vary && !scope && edition === undefined && !checksTags && !onRead;
    this.shortcut = plain && engine.settings.sampleRate === 0 ? this.local : undefined;
  }

  /** The method's result. */
  call(self: unknown, args: readonly unknown[], method: Method): Promise<unknown> {
    if (this.shortcut !== undefined && args.length === 1 && this.engine.scopes.active === 0) {
      const entry = this.shortcut.recall(this.cache.direct, args[0]);
      if (entry !== undefined && !entry.aging && entry.snapshot.kind !== 'gap') {
        this.cache.counters.memoryHits++;
        return entry.snapshot.answer(this.frozen);
      }
    }
    return this.value(new MethodCall(self, args, method));
  }

  /** `call`, for an invocation. */
  value(invocation: Invocation): Promise<unknown> {
    const found = this.find(invocation);
    return found instanceof LocalEntry
      ? found.snapshot.answer(this.frozen)
      : found.then((answer) => this.count(answer).take());
  }

  /** The method's result, and where it came from. */
  read(invocation: Invocation): Promise<Answer> {
    const found = this.find(invocation);
    if (!(found instanceof LocalEntry)) return found.then((answer) => this.count(answer));
    return Promise.resolve(this.fromMemory(found));
  }

  /** The fresh stored result, if there is one. It never runs the method. */
  async peek(invocation: Invocation): Promise<Answer | undefined> {
    const address = this.addressOf(invocation);
    if (!address) return undefined;
    const entry = this.recall(invocation, address);
    if (entry) return this.count(this.fromMemory(entry));
    const answer = await this.engine.reads.peek(this.callAt(invocation, address));
    return answer && this.count(answer);
  }

  /** The call of an invocation; `undefined` if there is no ambient scope. */
  callOf(invocation: Invocation): Call | undefined {
    const address = addressOf(this.cache, this.definition, invocation);
    return address && this.callAt(invocation, address);
  }

  /** Whether reads skip the cache here and now: by `mode`, or within a write scope. */
  isBypassed(): boolean {
    const { settings, scopes } = this.engine;
    return !settings.reads || !this.definition.policy.reads || (scopes.current?.open ?? false);
  }

  /** The invocation `method(key)`, whose entry is the key's plain one. */
  plain(key: unknown): Invocation {
    return { self: this.owner?.instance(), args: [key], method: this.owner?.method ?? noMethod };
  }

  /** The entry in memory, without a promise, or else the read. See `count`. */
  find(invocation: Invocation): LocalEntry | Promise<Answer> {
    const { self, args, method } = invocation;
    try {
      const address = this.addressOf(invocation);
      if (!address) return bypass(() => Reflect.apply(method, self, args));
      const entry = this.recall(invocation, address);
      if (!entry) return this.miss(invocation, address);
      const renewing = entry.aging ? this.renew(entry, invocation, address) : undefined;
      if (!renewing) this.cache.counters.memoryHits++;
      return renewing ?? entry;
    } catch (error) {
      return Promise.reject(error instanceof Error ? error : new Error(String(error)));
    }
  }

  private addressOf(invocation: Invocation): Address | undefined {
    return this.isBypassed() ? undefined : addressOf(this.cache, this.definition, invocation);
  }

  private recall(invocation: Invocation, address: Address): LocalEntry | undefined {
    const entry = this.local?.recall(address.table, address.slot);
    if (entry === undefined || !this.suits(entry, invocation)) return undefined;
    this.definition.onRead?.(invocation, address);
    if (this.isSampled()) this.engine.onSample?.(this.callAt(invocation, address), entry.snapshot);
    return entry;
  }

  private renew(
    entry: LocalEntry,
    invocation: Invocation,
    address: Address,
  ): Promise<Answer> | undefined {
    entry.aging = false;
    this.local?.countHits();
    return this.engine.refresher.ahead(this.callAt(invocation, address), this.fromMemory(entry));
  }

  private suits({ snapshot, tags }: LocalEntry, invocation: Invocation): boolean {
    const { checksTags, tags: tagsOf } = this.definition;
    if (!understands(invocation, snapshot)) return false;
    return !checksTags || !tagsOf || includesTags(tags, tagGuards(tagsOf(invocation)).join(' '));
  }

  private miss(invocation: Invocation, address: Address): Promise<Answer> {
    const { acceptKey, absent } = this.definition;
    if (acceptKey && !acceptKey(address.key, invocation)) return this.reject(invocation);
    this.definition.onRead?.(invocation, address);
    const call = this.callAt(invocation, address);
    this.engine.popularity.record(call, 1);
    const reading = this.engine.reads.read(call);
    if (!this.cache.filter && this.engine.settings.sampleRate === 0) return reading;
    return reading.then((answer) => {
      if (answer.outcome === 'store' && answer.snapshot && this.isSampled()) {
        this.engine.onSample?.(call, answer.snapshot);
      }
      return answer.outcome === 'rejected' && absent ? this.reject(invocation) : answer;
    });
  }

  private async reject(invocation: Invocation): Promise<Answer> {
    const { absent } = this.definition;
    const result = await settle(() => (absent && !invocation.batch ? absent(invocation) : null));
    return new Answer('rejected', undefined, result, false);
  }

  private fromMemory({ snapshot, storedAt, expiresAt }: LocalEntry): Answer {
    const freshFor = expiresAt === Infinity ? 0 : expiresAt - this.engine.clock.now();
    return new Answer('memory', snapshot, undefined, this.frozen).stored(storedAt, freshFor);
  }

  private callAt(invocation: Invocation, address: Address): Call {
    return new Call(this.cache, this.definition, invocation, address);
  }

  /** Counts the answer to a read that `find` started. */
  count(answer: Answer): Answer {
    this.cache.counters[COUNTER_OF[answer.outcome]]++;
    return answer;
  }

  private isSampled(): boolean {
    const { sampleRate } = this.engine.settings;
    return sampleRate > 0 && Math.random() < sampleRate;
  }
}

function noMethod(): never {
  throw new Error('This cache has no reader in this app');
}
