import { Injectable, NotFoundException } from '@nestjs/common';
import { Cached, CacheService } from 'nestjs-breakwater';
import { describe, expect, it, vi } from 'vitest';
import { start, type AppOptions } from '../nest/app.js';

const open = async (caching?: AppOptions['caching']) =>
  (await start({ caching })).get(CacheService);

describe.each([true, false])('CacheService, with local: %s', (local) => {
  it('loads once, and hands the loader its key', async () => {
    const cache = await open({ local });
    const load = vi.fn((id: number) => ({ id }));
    expect(await cache.getOrLoad('a', 7, load)).toEqual({ id: 7 });
    expect(await cache.getOrLoad('a', 7, load)).toEqual({ id: 7 });
    expect(load).toHaveBeenCalledOnce();
  });

  it('tells a cached undefined from a missing entry', async () => {
    const cache = await open({ local });
    expect(await cache.get('a', 1)).toBeUndefined();
    await cache.getOrLoad('a', 1, () => undefined);
    expect(await cache.get('a', 1)).toStrictEqual({ value: undefined });
  });

  it('throws a cached NotFoundException from getOrLoad only', async () => {
    const cache = await open({ local });
    const load = vi.fn(() => Promise.reject(new NotFoundException('no such thing')));
    await expect(cache.getOrLoad('a', 1, load)).rejects.toThrow(NotFoundException);
    await expect(cache.getOrLoad('a', 1, load)).rejects.toThrow('no such thing');
    expect(await cache.get('a', 1)).toStrictEqual({ value: undefined });
    expect(load).toHaveBeenCalledOnce();
  });

  it('keeps names and keys apart, wherever their colons are', async () => {
    const cache = await open({ local });
    await cache.getOrLoad('a:b', 'c', () => 1);
    expect(await cache.getOrLoad('a', 'b:c', () => 2)).toBe(2);
  });

  it('drops an entry by a tag that the caller of get does not know of', async () => {
    const cache = await open({ local });
    await cache.set('a', 1, 'old', { version: 1, tags: ['t'] });
    expect(await cache.get('a', 1)).toEqual({ value: 'old' });
    await cache.invalidate({ tags: ['t'] });
    expect(await cache.get('a', 1)).toBeUndefined();
  });

  it('does not take an entry that lacks a tag which the caller asks for', async () => {
    const cache = await open({ local });
    await cache.getOrLoad('a', 1, () => 'old');
    await cache.invalidate({ tags: ['t'] });
    expect(await cache.getOrLoad('a', 1, () => 'new', { tags: ['t'] })).toBe('new');
  });

  it('follows options that change from call to call, also in one object', async () => {
    const cache = await open({ local });
    const options = { tags: ['x'] };
    await cache.getOrLoad('a', 1, () => 1, options);
    options.tags[0] = 'y';
    await cache.getOrLoad('a', 2, () => 2, options);
    await cache.invalidate({ tags: ['y'] });
    expect([await cache.get('a', 1), await cache.get('a', 2)]).toEqual([{ value: 1 }, undefined]);
  });

  it('gives its entries the tags of the decorated reader, and shares them with it', async () => {
    @Injectable()
    class Things {
      @Cached({ name: 'thing', tags: ['all'] })
      async find(_id: number) {
        return 'loaded';
      }
    }
    const app = await start({ providers: [Things], caching: { local } });
    const cache = app.get(CacheService);
    await cache.getOrLoad('thing', 1, () => 'given');
    expect(await app.get(Things).find(1)).toBe('given');
    await cache.invalidate({ tags: ['all'] });
    expect(await app.get(Things).find(1)).toBe('loaded');
  });

  it('clears every cache', async () => {
    const cache = await open({ local });
    await Promise.all(['a', 'b'].map((name) => cache.getOrLoad(name, 1, () => name)));
    await cache.clear();
    expect([await cache.get('a', 1), await cache.get('b', 1)]).toEqual([undefined, undefined]);
  });

  it('still finds what is stored after a long run of misses', async () => {
    const cache = await open({ local });
    await cache.set('a', 'kept', 'stored', { version: 1 });
    for (let key = 0; key < 600; key++) await cache.getOrLoad('a', key, () => key);
    expect(await cache.getOrLoad('a', 'kept', () => 'loaded')).toBe('stored');
  });
});

describe('CacheService, given wrong input,', () => {
  const update = () => expect.unreachable('the write ran');

  it.each<[string, (cache: CacheService) => Promise<unknown>, RegExp]>([
    ['an empty name', (c) => c.get('', 1), /name of 1 to 200 characters/],
    ['an unknown option', (c) => c.getOrLoad('a', 1, update, { tll: 1 } as never), /`tll`/],
    ['a key that is a function', (c) => c.getOrLoad('a', update, update), /is a function/],
    ['an undefined key', (c) => c.write({ name: 'a', key: undefined }, update), /undefined/],
    [
      'an undefined among keys',
      (c) => c.write({ name: 'a', keys: [1, undefined] }, update),
      /undefined/,
    ],
    ['a name alone', (c) => c.write({ name: 'a' }, update), /needs `key`/],
    ['a key with no name', (c) => c.write({ key: 1 }, update), /`name` is required/],
    ['an empty tag', (c) => c.write({ tags: [''] }, update), /`tags`/],
    ['no version', (c) => c.set('a', 1, 1, {} as never), /version must be/],
    [
      'too many keys',
      (c) => c.write({ name: 'a', keys: Array.from({ length: 10_001 }, (_, i) => i) }, update),
      /10001 keys and tags, and the limit is 10000/,
    ],
  ])('refuses %s', async (_, call, message) => {
    await expect(call(await open())).rejects.toThrow(message);
  });
});
