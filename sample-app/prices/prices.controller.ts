import { Body, Controller, Get, Param, ParseIntPipe, Put, Query } from '@nestjs/common';
import { Transform } from 'class-transformer';
import { ArrayMaxSize, IsInt } from 'class-validator';
import { Requires } from '../permissions/permissions.guard.js';
import { isProductId, ProductIdPipe } from '../products/product-id.pipe.js';
import { IsWholeNumber } from '../products/product.dto.js';
import { PricesService, type Price } from './prices.service.js';

class PricesQuery {
  @Transform(({ value }) => String(value).split(',').map(Number))
  @ArrayMaxSize(100)
  @IsInt({ each: true })
  ids!: number[];
}

class PriceChange {
  @IsWholeNumber(0) priceCents!: number;
}

@Controller('prices')
export class PricesController {
  constructor(private readonly prices: PricesService) {}

  @Get()
  list(@Query() { ids }: PricesQuery): Promise<Price[]> {
    return this.prices.findMany(ids.filter(isProductId));
  }

  @Get(':id')
  find(@Param('id', ParseIntPipe, ProductIdPipe) id: number): Promise<Price> {
    return this.prices.find(id);
  }

  @Put(':id')
  @Requires('products:write')
  change(
    @Param('id', ParseIntPipe, ProductIdPipe) id: number,
    @Body() { priceCents }: PriceChange,
  ): Promise<Price> {
    return this.prices.change(id, priceCents);
  }
}
