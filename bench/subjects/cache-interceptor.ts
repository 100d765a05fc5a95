import { CacheInterceptor, CacheModule } from '@nestjs/cache-manager';
import { Controller, Get, Param, UseInterceptors } from '@nestjs/common';
import type { Value } from '../values.js';
import { serve } from './serve.js';
import { TTL, type OpenSubject } from './subject.js';

export const open: OpenSubject = (setup, { origin }) => {
  @Controller('items')
  class ItemsController {
    @Get(':id')
    @UseInterceptors(CacheInterceptor)
    find(@Param('id') id: string): Promise<Value | null> {
      return origin.load(id);
    }
  }
  return serve(setup, CacheModule.register({ ttl: TTL }), ItemsController);
};
