import { sql } from 'drizzle-orm';

/** Creates and fills the tables, once. The lock makes instances that start together take turns. */
export const CREATE_AND_SEED = sql`
  DO $$ BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('sample_shop'));
    IF EXISTS (SELECT FROM pg_namespace WHERE nspname = 'sample_shop') THEN RETURN; END IF;

    CREATE SCHEMA sample_shop;
    CREATE TABLE sample_shop.products (
      id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
      name text NOT NULL,
      price_cents integer NOT NULL,
      stock integer NOT NULL DEFAULT 0,
      version integer NOT NULL DEFAULT 1,
      created_at timestamptz NOT NULL DEFAULT now()
    );
    CREATE TABLE sample_shop.grants (
      user_name text,
      permission text,
      PRIMARY KEY (user_name, permission)
    );

    INSERT INTO sample_shop.products (name, price_cents, stock)
    SELECT material || ' ' || item, 1000 * m + 150 * i, 100
    FROM unnest('{Brass,Copper,Oak,Steel,Teak}'::text[]) WITH ORDINALITY AS materials (material, m),
         unnest('{lantern,compass,cleat,bell,chest,wheel}'::text[]) WITH ORDINALITY AS items (item, i)
    ORDER BY m, i;
    INSERT INTO sample_shop.grants
    VALUES ('alice', 'permissions:write'), ('alice', 'products:write'), ('bob', 'products:write');
  END $$
`;
