import { Body, Controller, Param, ParseIntPipe, Post } from '@nestjs/common';
import { ProductIdPipe } from '../products/product-id.pipe.js';
import { IsWholeNumber } from '../products/product.dto.js';
import { StockService, type Reservation } from './stock.service.js';

class Order {
  @IsWholeNumber(1) quantity!: number;
}

@Controller('products/:id/reservations')
export class StockController {
  constructor(private readonly stock: StockService) {}

  @Post()
  reserve(
    @Param('id', ParseIntPipe, ProductIdPipe) id: number,
    @Body() { quantity }: Order,
  ): Promise<Reservation> {
    return this.stock.reserve(id, quantity);
  }
}
