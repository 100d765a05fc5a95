import { integer, pgSchema, primaryKey, text, timestamp } from 'drizzle-orm/pg-core';

const shop = pgSchema('sample_shop');

/** The largest value of an `integer` column. */
export const MAX_INTEGER = 2 ** 31 - 1;

export const products = shop.table('products', {
  id: integer().primaryKey().generatedAlwaysAsIdentity(),
  name: text().notNull(),
  priceCents: integer('price_cents').notNull(),
  stock: integer().notNull().default(0),
  version: integer().notNull().default(1),
  createdAt: timestamp('created_at', { withTimezone: true }).notNull().defaultNow(),
});

export const grants = shop.table(
  'grants',
  { user: text('user_name').notNull(), permission: text().notNull() },
  (table) => [primaryKey({ columns: [table.user, table.permission] })],
);

export type Product = typeof products.$inferSelect;
