import { AssertionError } from 'node:assert';
import { setImmediate } from 'node:timers/promises';
import type { INestApplicationContext } from '@nestjs/common';
import type { Duration } from '../duration.js';
import type { Engine } from '../engine/engine.js';
import type { CacheCounters } from '../engine/monitor.js';
import type { CacheName } from '../nest/cache-service.options.js';
import { delay, name as nameField, parse } from '../nest/options/fields.js';
import type { Runtime } from '../nest/runtime.js';
import { CACHE_RUNTIME } from '../nest/tokens.js';
import { MemoryStore } from '../store/memory/memory-store.js';
import { TestClock } from './test-clock.js';

const USE_TESTING_MODULE =
  'Import CachingTestingModule.forRoot(), or pass the builder to CachingTestingModule.override().';

interface Counts {
  hits: number;
  loads: number;
}

/** A test's view of its app's cache: it counts hits and loads, and moves the cache's clock. */
export class TestCache {
  private readonly runtime: Runtime;
  private readonly engine: Engine;

  /** @param app A compiled testing module, or an app made from one. */
  constructor(app: Pick<INestApplicationContext, 'get'>) {
    this.runtime = app.get<Runtime>(CACHE_RUNTIME);
    this.engine = this.runtime.engine;
  }

  /** How many reads were answered by a stored value: of one cache, or of all. */
  hits(name?: CacheName): number {
    return this.sum(name, (counts) => counts.memoryHits + counts.storeHits + counts.staleHits);
  }

  /** How many times the cache called a method or loader: of one cache, or of all. */
  loads(name?: CacheName): number {
    return this.sum(name, (counts) => counts.loads);
  }

  /** Runs `action`, and fails unless stored values answered it with no load. */
  expectHit<Result>(action: () => PromiseLike<Result>, name?: CacheName): Promise<Result> {
    return this.expect(
      'a hit and no load',
      ({ hits, loads }) => hits > 0 && loads === 0,
      action,
      name,
    );
  }

  /** Runs `action`, and fails unless it caused a load. */
  expectLoad<Result>(action: () => PromiseLike<Result>, name?: CacheName): Promise<Result> {
    return this.expect('a load', ({ loads }) => loads > 0, action, name);
  }

  /** Lets time pass for the cache alone, and waits for the refreshes that fall due. */
  async advance(duration: Duration): Promise<void> {
    const { clock } = this.engine;
    if (!(clock instanceof TestClock)) {
      throw new Error(`This app runs on real time. ${USE_TESTING_MODULE}`);
    }
    await this.settle();
    await clock.advance(parse(delay, duration, 'advance'), () => this.settle());
  }

  /** Waits for the refreshes and queued reloads that are running. */
  async settle(): Promise<void> {
    await setImmediate();
    await this.engine.background.idle();
  }

  /** Empties the cache between tests. Unlike `CacheService.clear`, it forgets versions and counters too. */
  async clear(): Promise<void> {
    const { store } = this.engine;
    if (!(store instanceof MemoryStore)) {
      throw new Error(`This app runs on Redis. ${USE_TESTING_MODULE}`);
    }
    await this.settle();
    await this.runtime.flushCounters();
    await this.runtime.writes.clear();
    store.forgetHistory();
  }

  private async expect<Result>(
    wanted: string,
    holds: (counts: Counts) => boolean,
    action: () => PromiseLike<Result>,
    name: CacheName | undefined,
  ): Promise<Result> {
    // A cache that `CacheService` names exists only from its first use.
    const isKnown = name === undefined || this.engine.caches.has(textOf(name));
    const before = isKnown ? this.counts(name) : { hits: 0, loads: 0 };
    const result = await action();
    const after = this.counts(name);
    const seen = { hits: after.hits - before.hits, loads: after.loads - before.loads };
    if (holds(seen)) return result;

    const where = name === undefined ? '' : ` in "${textOf(name)}"`;
    const message = `Expected ${wanted}${where}, but saw ${seen.hits} hit(s) and ${seen.loads} load(s)`;
    throw new AssertionError({ message });
  }

  private counts(name: CacheName | undefined): Counts {
    return { hits: this.hits(name), loads: this.loads(name) };
  }

  /** A misspelt name is an error, since a count of zero would let many a test pass. */
  private sum(name: CacheName | undefined, count: (counters: CacheCounters) => number): number {
    const { caches } = this.engine;
    if (name === undefined) {
      return [...caches.values()].reduce((total, { counters }) => total + count(counters), 0);
    }
    const cache = caches.get(textOf(name));
    if (cache) return count(cache.counters);
    const known = [...caches.keys()].map((each) => `"${each}"`).join(', ') || 'none';
    throw new Error(`No cache named "${textOf(name)}" is in use. Those in use are: ${known}.`);
  }
}

function textOf(name: CacheName): string {
  return parse(nameField, name, 'The cache name');
}
