import { CACHE_MANAGER, CacheInterceptor, CacheModule, type Cache } from '@nestjs/cache-manager';
import { Controller, Get, UseInterceptors } from '@nestjs/common';
import { Cached, CacheService } from 'nestjs-breakwater';
import { expect, it } from 'vitest';
import { PLATFORMS, serve } from './app.js';

it.each(PLATFORMS)('runs beside @nestjs/cache-manager on %s', async (platform) => {
  let loads = 0;
  @Controller()
  class Shop {
    @Get('theirs')
    @UseInterceptors(CacheInterceptor)
    async theirs() {
      return { load: ++loads };
    }

    @Get('ours')
    @Cached()
    async ours() {
      return { load: ++loads };
    }
  }
  const { app, get } = await serve(platform, {
    imports: [CacheModule.register()],
    controllers: [Shop],
  });
  const both = async () => [(await get('/theirs')).json.load, (await get('/ours')).json.load];

  expect([await both(), await both()].flat()).toEqual([1, 2, 1, 2]);
  await app.get(CacheService).clear();
  expect(await both()).toEqual([1, 3]);
  await app.get<Cache>(CACHE_MANAGER).clear();
  expect(await both()).toEqual([4, 3]);
});
