import { Controller, Get, HttpCode, Param, ParseIntPipe, Post } from '@nestjs/common';
import { CacheService } from 'nestjs-breakwater';
import { PricesService } from '../prices/prices.service.js';
import { ProductIdPipe } from '../products/product-id.pipe.js';

const COUNTER = 'product-views';

/** Page views are added up in memory and flushed in batches. They never touch the database. */
@Controller('products/:id/views')
export class ViewsController {
  constructor(
    private readonly cache: CacheService,
    private readonly prices: PricesService,
  ) {}

  @Post()
  @HttpCode(204)
  async record(@Param('id', ParseIntPipe, ProductIdPipe) id: number): Promise<void> {
    // A cached read that throws for an unknown id, which therefore gets no counter.
    await this.prices.find(id);
    this.cache.counter(COUNTER).add(id);
  }

  @Get()
  async count(@Param('id', ParseIntPipe, ProductIdPipe) id: number): Promise<{ views: number }> {
    return { views: await this.cache.counter(COUNTER).get(id) };
  }
}
