import { Injectable, Logger, type OnApplicationBootstrap } from '@nestjs/common';
import { Cached, CachedMany, CachePut, CacheService, Invalidate } from 'nestjs-breakwater';
import type { Product } from '../database/schema.js';
import { ProductsRepository } from '../products/products.repository.js';

export type Price = Pick<Product, 'id' | 'priceCents' | 'version'>;

const priceOf = ({ id, priceCents, version }: Product): Price => ({ id, priceCents, version });
const version = (price: Price): number => price.version;

@Injectable()
export class PricesService implements OnApplicationBootstrap {
  constructor(
    private readonly products: ProductsRepository,
    private readonly cache: CacheService,
  ) {}

  /** A cold cache is no reason to stay down, so a failure here is only logged. */
  async onApplicationBootstrap(): Promise<void> {
    await this.cache
      .warm('price', () => this.allPrices())
      .catch((error: unknown) =>
        Logger.warn(`Prices start cold: ${String(error)}`, PricesService.name),
      );
  }

  @Cached({ name: 'price', version })
  async find(id: number): Promise<Price> {
    return priceOf(await this.products.find(id));
  }

  /** Shares its entries with `find`, and is called with only the ids that are missing. */
  @CachedMany({ name: 'price', keyOf: ({ id }: Price) => id, version })
  async findMany(ids: number[]): Promise<Price[]> {
    return (await this.products.findMany(ids)).map(priceOf);
  }

  /** Stores its result. Of changes that overlap, the row with the highest version stays cached. */
  @CachePut({ name: 'price', key: (id: number) => id, version })
  @Invalidate({ name: 'product', key: (id: number) => id, tags: ['catalogue'] })
  async change(id: number, priceCents: number): Promise<Price> {
    return priceOf(await this.products.update(id, { priceCents }));
  }

  private async *allPrices(): AsyncGenerator<[number, Price]> {
    for await (const product of this.products.all()) yield [product.id, priceOf(product)];
  }
}
