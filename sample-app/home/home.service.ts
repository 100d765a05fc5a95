import { Injectable } from '@nestjs/common';
import { HotKey } from 'nestjs-breakwater';
import { ProductsRepository, type ProductSummary } from '../products/products.repository.js';

export interface Home {
  newest: ProductSummary[];
  builtAt: Date;
}

@Injectable()
export class HomeService {
  constructor(private readonly products: ProductsRepository) {}

  /** Loaded at start-up and refreshed in the background, so that no visitor waits for it. */
  @HotKey({ name: 'home', refresh: '30s', warm: [[]], tags: ['catalogue'] })
  async page(): Promise<Home> {
    return { newest: await this.products.newest(5), builtAt: new Date() };
  }
}
