import {
  Body,
  Controller,
  Delete,
  Get,
  HttpCode,
  Param,
  ParseIntPipe,
  Patch,
  Post,
  Query,
} from '@nestjs/common';
import { Cached, Invalidate } from 'nestjs-breakwater';
import type { Product } from '../database/schema.js';
import { Requires } from '../permissions/permissions.guard.js';
import { isProductId, noSuchProduct, ProductIdPipe } from './product-id.pipe.js';
import { NewProduct, PageQuery, ProductChange } from './product.dto.js';
import { ProductsRepository, type ProductSummary } from './products.repository.js';

export interface ProductPage {
  items: ProductSummary[];
  page: number;
  total: number;
}

/** Everything that shows an existing product. */
const InvalidateProduct = (): MethodDecorator =>
  Invalidate([
    { name: 'product', key: (id: number) => id, tags: ['catalogue'] },
    { name: 'price', key: (id: number) => id },
  ]);

@Controller('products')
export class ProductsController {
  constructor(private readonly products: ProductsRepository) {}

  /** An expired page is served while it reloads, or while the database is down. */
  @Get()
  @Cached({
    name: 'product-page',
    ttl: '1m',
    tags: ['catalogue'],
    public: true,
    staleWhileRevalidate: '30s',
    staleIfError: '10m',
    origin: { rate: 200, timeout: '10s' },
  })
  async list(@Query() query: PageQuery): Promise<ProductPage> {
    const [items, total] = await Promise.all([this.products.page(query), this.products.count()]);
    return { items, page: query.page, total };
  }

  /** An id that cannot exist, or that the Bloom filter has never seen, costs no query. */
  @Get(':id')
  @Cached({
    name: 'product',
    ttl: '10m',
    public: true,
    acceptKey: isProductId,
    bloom: {
      capacity: 100_000,
      errorRate: 0.001,
      source(this: ProductsController) {
        return this.products.ids();
      },
    },
    absent: noSuchProduct,
  })
  find(@Param('id', ParseIntPipe) id: number): Promise<Product> {
    return this.products.find(id);
  }

  /** The new id may be cached as absent, so a create invalidates too. */
  @Post()
  @Requires('products:write')
  @Invalidate([
    { name: 'product', resultKey: ({ id }: Product) => id, tags: ['catalogue'] },
    { name: 'price', resultKey: ({ id }: Product) => id },
  ])
  create(@Body() product: NewProduct): Promise<Product> {
    return this.products.create(product);
  }

  @Patch(':id')
  @Requires('products:write')
  @InvalidateProduct()
  update(
    @Param('id', ParseIntPipe, ProductIdPipe) id: number,
    @Body() change: ProductChange,
  ): Promise<Product> {
    return this.products.update(id, change);
  }

  @Delete(':id')
  @HttpCode(204)
  @Requires('products:write')
  @InvalidateProduct()
  remove(@Param('id', ParseIntPipe, ProductIdPipe) id: number): Promise<void> {
    return this.products.remove(id);
  }
}
