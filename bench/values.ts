/** What every value carries, so that an answer can be checked against its key. */
export interface Stamp {
  id: string;
  version: number;
}

/** A value of any shape: a stamped object, or a list whose first item is stamped. */
export type Value = Stamp | [Stamp, ...object[]];

export const stampOf = (value: Value): Stamp => (Array.isArray(value) ? value[0] : value);

/** Stands for an ORM's entity. */
export class Entity {
  id = '';
  version = 0;
}

const WORDS =
  'anchor brass canvas deck ensign fathom galley harbour inlet jetty keel lantern mast north oar pier quay rope sail tide'.split(
    ' ',
  );

const text = (seed: number, words: number): string =>
  Array.from({ length: words }, (_, i) => WORDS[(seed * 7 + i * i + i * seed) % WORDS.length]).join(
    ' ',
  );

const day = (seed: number): Date => new Date(Date.UTC(2024, 0, 1 + seed));

function product(seed: number): object {
  return {
    id: `${seed}`,
    version: 0,
    sku: `SKU-${100_000 + seed}`,
    name: text(seed, 4),
    description: text(seed + 1, 62),
    price: 19.99 + seed,
    currency: 'EUR',
    inStock: seed % 3 > 0,
    discontinuedAt: null,
    createdAt: day(seed).toISOString(),
    tags: text(seed + 2, 5).split(' '),
    seller: { id: 500 + seed, name: text(seed + 3, 2), rating: 4.5 },
    variants: ['S', 'M', 'L'].map((size, i) => ({
      sku: `SKU-${100_000 + seed}-${size}`,
      size,
      colour: text(seed + i, 1),
      stock: seed + i,
    })),
  };
}

const products = (seed: number, length: number): object[] =>
  Array.from({ length }, (_, i) => product(seed + i));

const tree = (seed: number, depth: number): object => ({
  label: text(seed, 2),
  children: depth === 0 ? [] : [1, 2].map((i) => tree(seed * 2 + i, depth - 1)),
});

/** Gives objects the layout that parsed rows have, rather than that of literals in this file. */
const parsed = (value: object): object => JSON.parse(JSON.stringify(value)) as object;

const SHAPES = {
  '50b': (seed) => parsed({ id: '', version: 0, name: text(seed, 3) }),
  '1kb': (seed) => parsed(product(seed)),
  '23kb': (seed) => parsed(products(seed, 25)),
  '230kb': (seed) => parsed(products(seed, 250)),
  '1mb': (seed) => parsed(products(seed, 1100)),
  dates: (seed) => ({ ...parsed(product(seed)), createdAt: day(seed), updatedAt: day(seed + 1) }),
  class: (seed) => Object.assign(new Entity(), parsed(product(seed)), { createdAt: day(seed) }),
  tree: (seed) => parsed(tree(seed, 4)),
  dictionary: (seed) =>
    parsed(Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`k${seed}.${i}`, text(i, 2)]))),
  numbers: (seed) => parsed({ series: Array.from({ length: 150 }, (_, i) => seed + i / 8) }),
  unicode: (seed) => parsed({ body: `防波堤 Wellenbrecher-Größe ${seed} 🌊 `.repeat(24) }),
} satisfies Record<string, (seed: number) => object>;

export type Shape = keyof typeof SHAPES;

/** Makes values of one shape, cheaply enough that a miss times the cache and not this. */
export function valuesOf(shape: Shape): (id: string, version?: number) => Value {
  const templates = Array.from({ length: 10 }, (_, seed) => SHAPES[shape](seed));
  return (id, version = 0) => {
    const template = templates[Number(id.at(-1))];
    if (Array.isArray(template)) return template.with(0, { ...template[0], id, version }) as Value;
    const value = { ...template, id, version };
    return template instanceof Entity ? Object.assign(new Entity(), value) : value;
  };
}
