import { Injectable } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { Cached, CacheService, CacheUnavailableError, CachingModule } from 'nestjs-breakwater';
import {
  CdcModule,
  type CdcOptions,
  CdcService,
  type Change,
  type ChangeSource,
  decodeChangeMessage,
  kafkaTopics,
  mysqlBinlog,
  postgresWal,
} from 'nestjs-breakwater/cdc';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { ChangeBuffer } from '../../lib/cdc/sources/change-buffer.js';
import { until } from '../support/servers/index.js';
import { type InstanceOptions, startInstance } from './support/instance.js';
import { canalInsert } from './support/kafka.js';

const table = 'shop.items';
const tables: CdcOptions['tables'] = { [table]: { name: 'price', key: (row) => row.id } };
const insert = (id: unknown): Change => ({ kind: 'row', table, after: { id } });

async function start(cdc: CdcOptions, options: Partial<InstanceOptions> = {}) {
  const instance = await startInstance({ cdc, ...options });
  onTestFinished(() => instance.app.close());
  const { cache } = instance;
  await cache.getOrLoad('price', 1, () => 0);
  await cache.getOrLoad('price', 2, () => 0);
  await cache.getOrLoad('page', 1, () => 0, { tags: ['item:1'] });
  await cache.getOrLoad('user', 1, () => 0);
  const entries = [
    ['price', 1],
    ['price', 2],
    ['page', 1],
    ['user', 1],
  ] as const;
  const dropped = async () => {
    const found = await Promise.all(entries.map(([name, key]) => cache.get(name, key)));
    return entries.filter((_, index) => !found[index]).map((entry) => entry.join(' '));
  };
  return { ...instance, dropped };
}

/** A log in memory, whose position is the number of changes read. */
function memoryLog(id = 'memory') {
  const log: Change[] = [];
  const resumedAt: (string | undefined)[] = [];
  let open: ChangeBuffer | undefined;
  const source: ChangeSource = {
    id,
    check: async () => {},
    async *read({ position, signal }) {
      resumedAt.push(position);
      const buffer = (open = new ChangeBuffer(`${log.length}`, signal));
      buffer.add(log.slice(Number(position ?? 0)));
      while (true) yield await buffer.take();
    },
  };
  const append = (change: Change, committedAt?: number) => {
    log.push(change);
    open?.add([change], 0, committedAt);
    if (open) open.position = `${log.length}`;
  };
  return { source, resumedAt, append };
}

describe('apply', () => {
  it('drops the keys and tags of a decoded message, and nothing else', async () => {
    const rule = {
      name: 'price',
      key: (row: any) => row.id,
      tags: (row: any) => [`item:${row.id}`],
    };
    const { cdc, dropped } = await start({ tables: { [table]: rule } });
    await cdc.apply(decodeChangeMessage({ value: canalInsert(1) }));
    expect(await dropped()).toEqual(['price 1', 'page 1']);
  });

  it('takes more keys than one write can', async () => {
    const { cdc, dropped, reports } = await start({ tables });
    await cdc.apply(Array.from({ length: 25_000 }, (_, index) => insert(25_001 - index)));
    expect([await dropped(), reports]).toEqual([['price 2'], []]);
  });

  it('drops the cache whole for a key that it refuses', async () => {
    const { cdc, dropped, reports } = await start({ tables });
    await cdc.apply([insert(() => 'a function')]);
    expect(await dropped()).toEqual(['price 1', 'price 2']);
    expect(reports).toEqual([expect.stringContaining('refused a key')]);
  });

  it.each([
    [['page'], ['page 1']],
    [undefined, ['price 1', 'price 2', 'page 1', 'user 1']],
  ])('drops for unknown tags the caches %j', async (taggedCaches, expected) => {
    const rule = { tags: (row: any) => [`item:${row.id}`], taggedCaches };
    const { cdc, cache, dropped } = await start({ tables: { [table]: rule } });
    await cdc.apply([{ kind: 'table', table }]);
    expect([await dropped(), cache.stats().writes]).toEqual([expected, 1]);
  });
});

describe('the reader', () => {
  it('does not move its position past an invalidation that failed', async () => {
    const { source, append, resumedAt } = memoryLog();
    const { cache, dropped } = await start({ source, tables }, { whenUnavailable: 'proceed' });
    append(insert(1));
    await expect.poll(dropped).toEqual(['price 1']);

    vi.spyOn(cache, 'invalidate').mockRejectedValueOnce(new CacheUnavailableError('away'));
    append(insert(2));
    await expect.poll(dropped).toEqual(['price 1', 'price 2']);
    expect(resumedAt).toEqual([undefined, '1']);
  });

  it('reads on after a rule has thrown', async () => {
    const { source, append, resumedAt } = memoryLog();
    const key = (row: any) => BigInt(row.id);
    const { cache, dropped, reports } = await start({
      source,
      tables: { [table]: { name: 'price', key } },
    });
    append(insert('one'));
    await expect.poll(dropped).toEqual(['price 1', 'price 2']);
    expect(reports).toEqual([expect.stringContaining('A rule of shop.items failed')]);

    await expect.poll(() => cache.set('price', 1, 5, { version: 1 })).toBe(true);
    append(insert(1));
    await expect.poll(() => cache.get('price', 1)).toBeUndefined();
    expect(resumedAt).toHaveLength(1);
  });

  it('gives the age of the change that it is delivering as its lag', async () => {
    const { source, append } = memoryLog();
    const { cache, monitor } = await start({ source, tables });
    let confirm = () => {};
    vi.spyOn(cache, 'invalidate').mockReturnValueOnce(
      new Promise((resolve) => (confirm = resolve)),
    );
    append(insert(1), Date.now() - 3_600_000);
    await expect.poll(() => monitor.readGauge('cdcLagMs')).toBeGreaterThanOrEqual(3_600_000);
    confirm();
    await expect.poll(() => monitor.readGauge('cdcLagMs')).toBe(0);
  });

  it("leaves its source alone under mode: 'off'", async () => {
    const check = vi.fn();
    await start({ source: { ...memoryLog().source, check }, tables }, { mode: 'off' });
    expect(check).not.toHaveBeenCalled();
  });

  it('runs once for each import of the module', async () => {
    const logs = [memoryLog('one'), memoryLog('two')] as const;
    const app = await Test.createTestingModule({
      imports: [
        CachingModule.forRoot(),
        CdcModule.forRoot({ source: logs[0].source, tables }),
        CdcModule.forRootAsync({ useFactory: () => ({ source: logs[1].source, tables }) }),
      ],
    }).compile();
    await app.init();
    onTestFinished(() => app.close());
    expect(app.get(CdcService, { each: true })).toHaveLength(2);
    const cache = app.get(CacheService);
    for (const [id, log] of logs.entries()) {
      await cache.getOrLoad('price', id, () => 0);
      log.append(insert(id));
      await expect.poll(() => cache.get('price', id)).toBeUndefined();
    }
  });
});

describe('options', () => {
  const key = () => 1;

  it.each<[object, string]>([
    [{}, '`tables` is required'],
    [{ tables: {} }, '`tables` is empty'],
    [{ tables, source: undefined }, '`source` must be a source'],
    [{ tables, leas: 1 }, '`leas` is not an option'],
    [{ tables, lease: 'soon' }, '`lease` must be a duration'],
    [{ tables: { items: { name: 'a', key } } }, '`tables.items` must be schema.table'],
    [{ tables: { [table]: { name: 'a' } } }, 'exactly one of key, keys and all'],
    [{ tables: { [table]: { name: 'a', key: 'id' } } }, 'key` must be a function'],
    [{ tables: { [table]: { tags: ['a'], reload: 'always' } } }, 'needs a key to reload'],
  ])('%j stop start-up', async (cdc, message) => {
    const outcome = await startInstance({ cdc: cdc as CdcOptions }).then(
      ({ app }) => app.close(),
      (error: Error) => error.message,
    );
    expect(outcome).toContain(message);
  });

  it.each<[() => unknown, string]>([
    [() => mysqlBinlog({ url: undefined }), '`url` must be text'],
    [() => mysqlBinlog({ port: 'x' }), '`port`'],
    [() => mysqlBinlog({ username: 'a' } as object), '`username` is not an option'],
    [() => postgresWal({ slot: 'a"b' }), '`slot` must be up to 63'],
    [() => kafkaTopics({ brokers: ' ', topics: 'a' }), '`brokers` is empty'],
  ])('of a source are checked: %s', (create, message) => {
    expect(create).toThrow(message);
  });

  it('never show a password', () => {
    expect(postgresWal(' postgres://me:secret@db:5432/shop?password=secret ').id).toBe(
      'postgres://db:5432/shop',
    );
    expect(() => postgresWal('//me:secret@')).toThrow(/^[^@]*is not a URL$/);
  });

  it.each([
    [postgresWal, 'postgres://cdc:/Xy9abc@db/shop'],
    [postgresWal, 'postgres://cdc:42?Xy9@db/shop'],
    [postgresWal, 'postgres://cdc:a@Xy9#b@db/shop'],
    [mysqlBinlog, 'mysql://cdc:42/Xy9@db/shop'],
  ])('refuse a password that is not escaped, without repeating it (%#)', (create, url) => {
    expect(() => create(url)).toThrow(/^(?![^]*Xy9)[^]*percent-encode the password/);
    const escaped = url.replace(/(?<=cdc:).*(?=@db)/, encodeURIComponent);
    expect(create(escaped).id).toMatch(/^\w+:\/\/db\/shop$/);
  });
});

describe('with a decorated reader', () => {
  async function startShop(reload?: 'always' | 'if-hot') {
    const stock = new Map([
      [1, 10],
      [2, 20],
    ]);
    @Injectable()
    class Stock {
      @Cached({ name: 'stock', bloom: { capacity: 1000, source: () => [...stock.keys()] } })
      async find(id: number): Promise<number | null> {
        return stock.get(id) ?? null;
      }
    }
    const cdc: CdcOptions = {
      tables: { [table]: { name: 'stock', key: (row) => row.id, reload } },
    };
    const instance = await start(cdc, { providers: [Stock] });
    return { ...instance, stock, reader: instance.app.get(Stock) };
  }

  it('adds an inserted row to the Bloom filter', async () => {
    const { cdc, cache, stock, reader } = await startShop();
    // A key that the filter rejects leaves no entry behind.
    let id = 100;
    await until('the filter is in use', async () => {
      await reader.find(++id);
      return !(await cache.get('stock', id));
    });
    stock.set(id, 5);
    expect(await reader.find(id)).toBeNull();
    await cdc.apply([insert(id)]);
    expect(await reader.find(id)).toBe(5);
  });

  it("loads an entry again under reload: 'always'", async () => {
    const { cdc, cache, stock } = await startShop('always');
    stock.set(1, 11);
    await cdc.apply([insert(1)]);
    await expect.poll(() => cache.get('stock', 1)).toEqual({ value: 11 });
  });

  it("loads only hot entries again under reload: 'if-hot'", async () => {
    const { cdc, cache, stock, reader } = await startShop('if-hot');
    for (let read = 0; read < 500; read++) await reader.find(1);
    await reader.find(2);
    stock.set(1, 11);
    await cdc.apply([insert(2), insert(1)]);
    await expect.poll(() => cache.get('stock', 1)).toEqual({ value: 11 });
    expect(await cache.get('stock', 2)).toBeUndefined();
  });
});
