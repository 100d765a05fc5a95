import {
  Body,
  Controller,
  Get,
  Injectable,
  Module,
  Param,
  ParseIntPipe,
  Put,
} from '@nestjs/common';
import { Cached, CachingModule, Invalidate } from 'nestjs-breakwater';

export class Product {
  constructor(
    readonly id: number,
    readonly name: string,
    readonly changedAt: Date,
  ) {}
}

/** The database that all instances in this process share. */
export const db = { name: 'Anchor', loads: 0 };

@Injectable()
export class Products {
  @Cached({ name: 'product', ttl: '10m' })
  async find(id: number): Promise<Product> {
    db.loads++;
    return new Product(id, db.name, new Date(0));
  }

  @Invalidate({ name: 'product', key: (id) => id, tags: ['pages'], lock: true })
  async rename(_id: number, name: string): Promise<void> {
    db.name = name;
  }
}

@Controller('products')
class ProductsController {
  constructor(private readonly products: Products) {}

  @Get(':id')
  @Cached({ tags: ['pages'] })
  async find(@Param('id', ParseIntPipe) id: number): Promise<Product> {
    return this.products.find(id);
  }

  @Put(':id')
  rename(@Param('id', ParseIntPipe) id: number, @Body('name') name: string): Promise<void> {
    return this.products.rename(id, name);
  }
}

@Module({
  imports: [
    CachingModule.forRootAsync({
      useFactory: () => ({
        redis: process.env.REDIS_URL,
        prefix: process.env.PREFIX,
        types: [Product],
        // A slow machine must not look like an outage.
        timeout: { read: '20s', write: '20s' },
      }),
    }),
  ],
  controllers: [ProductsController],
  providers: [Products],
})
export class ShopModule {}
