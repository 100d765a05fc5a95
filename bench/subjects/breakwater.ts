import { Injectable, Module, type DynamicModule } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Cached, CachedMany, CacheService, CachingModule, Invalidate } from 'nestjs-breakwater';
import { keysUpTo } from '../instance/origin.js';
import { Entity, stampOf, type Value } from '../values.js';
import type { OpenSubject, Setup, Subject, Surroundings, Via } from './subject.js';

const name = 'item';
const TAGS = Array.from({ length: 10 }, (_, i) => `tag-${i}`);

/** Default settings, but for the store and the tier that the row is about. */
export function cachingModule(
  { store, tier, shape }: Setup,
  { redis, cluster }: Surroundings,
): DynamicModule {
  return CachingModule.forRoot({
    redis: store === 'embedded' ? false : cluster ? { cluster } : redis,
    prefix: 'bench',
    ...(tier === 'redis' && { local: false }),
    ...(shape === 'class' && { types: [Entity] }),
  });
}

export const open: OpenSubject = async (setup, surroundings) => {
  const { via = 'plain', frozen = false } = setup;
  const { origin } = surroundings;
  const bloom = { capacity: 10_000, errorRate: 0.001, source: () => keysUpTo(10_000) };

  @Injectable()
  class Items {
    @Cached({
      name,
      frozen,
      ...(via === 'tag' && { tags: TAGS.slice(0, 1) }),
      ...(via === 'ten-tags' && { tags: TAGS }),
      ...(via === 'bloom' && { bloom }),
    })
    find(
      key: string | number | { id: string; active: boolean },
      _locale?: string,
    ): Promise<Value | null> {
      return origin.load(typeof key === 'object' ? key.id : String(key));
    }

    @CachedMany({ name, frozen, keyOf: (value: Value) => stampOf(value).id })
    findMany(keys: string[]): Promise<Value[]> {
      return origin.loadMany(keys);
    }

    @Invalidate({ name, key: (key: string) => key })
    update(_key: string, update: () => Promise<void>): Promise<void> {
      return update();
    }
  }

  @Module({ imports: [cachingModule(setup, surroundings)], providers: [Items] })
  class AppModule {}

  const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error', 'warn'] });
  const items = app.get(Items);
  const cache = app.get(CacheService);

  const reads: Partial<Record<Via, Subject['read']>> = {
    service: (key) => cache.getOrLoad('loaded', key, () => origin.load(key)),
    'number-key': (key) => items.find(Number(key)),
    'object-key': (id) => items.find({ id, active: true }),
    variant: (key) => items.find(key, 'en-GB'),
  };
  return {
    read: reads[via] ?? ((key) => items.find(key)),
    readMany: (keys) => items.findMany(keys),
    write: (key, update) => items.update(key, update),
    invalidate: (what) =>
      cache.invalidate(what === 'tag' ? { tags: TAGS.slice(0, 1) } : { name, all: true }),
    warm: (entries) => cache.warm(name, entries),
  };
};
