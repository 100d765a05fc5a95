import { Controller, Get, Param } from '@nestjs/common';
import { Cached } from 'nestjs-breakwater';
import type { Value } from '../values.js';
import { cachingModule } from './breakwater.js';
import { serve } from './serve.js';
import type { OpenSubject } from './subject.js';

export const open: OpenSubject = (setup, surroundings) => {
  @Controller('items')
  class ItemsController {
    @Get(':id')
    @Cached()
    find(@Param('id') id: string): Promise<Value | null> {
      return surroundings.origin.load(id);
    }
  }
  return serve(setup, cachingModule(setup, surroundings), ItemsController);
};
