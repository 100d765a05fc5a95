import { Instance } from '../../support/engine/index.js';
import { Database, type Row } from './database.js';
import { Process } from './process.js';
import { LEASES, type ReadKind, type WriteKind } from './scenario.js';
import { Wire } from './wire.js';
import type { World } from './world.js';

/** The versions that a read gave, by id. */
export type Seen = [id: number, version: number][];

type Update = () => Promise<Row>;

/** The app that each instance runs: a cache of rows, and a cache of pages that are made of them. */
export class App {
  readonly process: Process;
  readonly database: Database;
  readonly instance: Instance<Wire>;
  /** Each gives the versions that it saw. */
  readonly reads: Record<ReadKind, (id: number) => Promise<Seen>>;
  /** Each wraps an update of one row. One that gives false has changed nothing in the cache. */
  readonly writes: Record<WriteKind, (id: number, update: Update) => Promise<unknown>>;
  crashed = false;
  private loading = 0;

  constructor(
    private readonly world: World,
    readonly name: string,
  ) {
    const { scenario } = world;
    this.process = new Process(world.clock);
    this.database = new Database(world, this.process);
    this.instance = new Instance(world.store, this.process, new Wire(world, this.process, name), {
      ...scenario.stale,
      leases: LEASES,
      ttl: scenario.ttl,
      absentTtl: scenario.ttl,
      local: scenario.local && { maxEntries: 6 },
      origin: { concurrency: scenario.concurrency },
      queue: { drain: 100 },
    });
    this.reads = this.defineReads();
    this.writes = this.defineWrites();
  }

  warm(): Promise<unknown> {
    return this.instance.cache.warm('row', async () =>
      (await this.database.select(this.world.scenario.ids)).map((row) => [row.id, row] as const),
    );
  }

  private defineReads(): App['reads'] {
    const { instance } = this;
    const { ids, hot, bloom, tagged, versioned } = this.world.scenario;
    const source = async () => (await this.database.select(ids)).map(({ id }) => id);
    const options = {
      ...(hot && { refresh: 300 }),
      ...(bloom && { bloom: { capacity: 100, source, rebuild: 700 } }),
      ...(tagged && { tags: (id: number) => [`row-${id}`] }),
      ...(versioned && { version: (row: Row) => row.version }),
    };
    const load = async (id: number, _view?: string) => (await this.load([id]))[0] ?? null;
    const find = instance.cached('row', load, options, hot ? 'HotKey' : 'Cached');
    const keyOf = (row: Row) => row.id;
    const many = instance.cached('row', (ids: number[]) => this.load(ids), { keyOf }, 'CachedMany');
    const seen = (ids: number[], rows: (Row | null)[]): Seen =>
      ids.map((id) => [id, rows.find((row) => row?.id === id)?.version ?? 0]);
    const page = instance.cached(
      'page',
      async () => seen(ids, await Promise.all(ids.map((id) => find(id)))),
      { tags: ['pages'] },
    );
    return {
      plain: async (id) => seen([id], [await find(id)]),
      variant: async (id) => seen([id], [await find(id, 'view')]),
      page: () => page(),
      batch: async () => seen(ids, await many(ids)),
      getOrLoad: async (id) => seen([id], [await instance.cache.getOrLoad('row', id, load)]),
      get: async (id) => {
        const hit = await instance.cache.get<Row | null>('row', id);
        return hit ? seen([id], [hit.value]) : [];
      },
    };
  }

  private defineWrites(): App['writes'] {
    const { cache } = this.instance;
    const name = 'row';
    const tags = ['pages'];
    const put = this.instance.writer(
      'CachePut',
      { name, version: (row: Row) => row.version },
      (_id: number, update: Update) => update(),
    );
    return {
      key: (key, update) => cache.write({ name, key, tags }, update),
      tag: (id, update) => cache.write({ tags: [`row-${id}`, ...tags] }, update),
      all: (_id, update) => cache.write({ name, all: true, tags }, update),
      clear: (_id, update) => update().then(() => cache.clear()),
      resultKey: (_id, update) => cache.write({ name, resultKey: (row) => row.id, tags }, update),
      put,
      queued: (key, update) => cache.write({ name, key, tags }, update, { strategy: 'queued' }),
      // The transaction commits after the method that invalidates has returned.
      scope: (key, update) =>
        cache.writeScope(() => cache.invalidate({ name, key, tags }).then(update)),
      set: (key, update) =>
        update().then((row) => cache.set(name, key, row, { version: row.version })),
    };
  }

  private async load(ids: number[]): Promise<Row[]> {
    const { scenario, problems } = this.world;
    if (++this.loading > scenario.concurrency) problems.push('The origin limit was exceeded');
    try {
      return await this.database.select(ids);
    } finally {
      this.loading--;
    }
  }
}
