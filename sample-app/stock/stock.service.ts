import { ConflictException, Injectable } from '@nestjs/common';
import { Invalidate, Locked } from 'nestjs-breakwater';
import { ProductsRepository } from '../products/products.repository.js';

export interface Reservation {
  reserved: number;
  left: number;
}

@Injectable()
export class StockService {
  constructor(private readonly products: ProductsRepository) {}

  /** Reads, decides and writes. Without the lock, two instances could both sell the last one. */
  @Locked({ name: 'stock', key: (id: number) => id })
  @Invalidate([
    { name: 'product', key: (id: number) => id },
    { name: 'price', key: (id: number) => id },
  ])
  async reserve(id: number, quantity: number): Promise<Reservation> {
    const { stock } = await this.products.find(id);
    if (stock < quantity) throw new ConflictException(`Only ${stock} left`);
    await this.products.update(id, { stock: stock - quantity });
    return { reserved: quantity, left: stock - quantity };
  }
}
