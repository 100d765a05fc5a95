import { Injectable } from '@nestjs/common';
import { desc, eq, gt, inArray, sql } from 'drizzle-orm';
import { Database } from '../database/database.js';
import { products, type Product } from '../database/schema.js';
import { noSuchProduct } from './product-id.pipe.js';
import type { NewProduct, PageQuery } from './product.dto.js';

export type ProductSummary = Pick<Product, 'id' | 'name' | 'priceCents'>;

/** Lists leave the stock out, so that a reservation does not have to invalidate them. */
const SUMMARY = { id: products.id, name: products.name, priceCents: products.priceCents };

/** Plain SQL. Nothing here knows of the cache. */
@Injectable()
export class ProductsRepository {
  constructor(private readonly db: Database) {}

  async find(id: number): Promise<Product> {
    const [product] = await this.findMany([id]);
    return product ?? noSuchProduct();
  }

  findMany(ids: number[]): Promise<Product[]> {
    return this.db.orm.select().from(products).where(inArray(products.id, ids));
  }

  page({ page, size }: PageQuery): Promise<ProductSummary[]> {
    return this.db.orm
      .select(SUMMARY)
      .from(products)
      .orderBy(products.id)
      .limit(size)
      .offset((page - 1) * size);
  }

  newest(count: number): Promise<ProductSummary[]> {
    return this.db.orm.select(SUMMARY).from(products).orderBy(desc(products.id)).limit(count);
  }

  count(): Promise<number> {
    return this.db.orm.$count(products);
  }

  /** Every product, fetched a thousand at a time. */
  async *all(): AsyncGenerator<Product> {
    let after: number | undefined = 0;
    while (after !== undefined) {
      const batch: Product[] = await this.db.orm
        .select()
        .from(products)
        .where(gt(products.id, after))
        .orderBy(products.id)
        .limit(1000);
      yield* batch;
      after = batch.at(-1)?.id;
    }
  }

  async *ids(): AsyncGenerator<number> {
    for await (const { id } of this.all()) yield id;
  }

  async create(product: NewProduct): Promise<Product> {
    const [created] = await this.db.orm.insert(products).values(product).returning();
    return created as Product;
  }

  async update(
    id: number,
    change: Partial<Pick<Product, 'name' | 'priceCents' | 'stock'>>,
  ): Promise<Product> {
    const [updated] = await this.db.orm
      .update(products)
      .set({ ...change, version: sql`${products.version} + 1` })
      .where(eq(products.id, id))
      .returning();
    return updated ?? noSuchProduct();
  }

  async remove(id: number): Promise<void> {
    const removed = await this.db.orm.delete(products).where(eq(products.id, id)).returning();
    if (removed.length === 0) noSuchProduct();
  }
}
