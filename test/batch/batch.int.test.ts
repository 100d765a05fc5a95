import { NotFoundException } from '@nestjs/common';
import { expect, it, vi } from 'vitest';
import { Gate, type Instance } from '../support/engine/index.js';
import { onStores, range } from '../support/stores.js';

interface Row {
  id: number;
  version: number;
}

/** Has the rows 0 to 999, and returns them in an order of its own. */
function table(name: string) {
  const db = { version: 1 };
  const rowOf = (id: number) => ({ id, version: db.version });
  const loadMany = vi.fn(async (ids: number[]) =>
    ids
      .filter((id) => id < 1000)
      .map(rowOf)
      .reverse(),
  );
  const loadOne = vi.fn(async (id: number) => {
    if (id >= 1000) throw new NotFoundException();
    return rowOf(id);
  });
  const readers = (on: Instance) => ({
    find: on.cached(name, loadOne),
    findMany: on.cached(name, loadMany, { keyOf: (row: Row) => row.id }, 'CachedMany'),
  });
  return { db, loadMany, loadOne, readers };
}

const idsOf = (rows: Row[]) => rows.map(({ id }) => id);

onStores(['embedded', 'redis', 'cluster'], (site) => {
  it("calls the method once, with the missing keys in the caller's order", async () => {
    const { readers, loadMany } = table('order');
    const [a, b] = [readers(await site.start()), readers(await site.start())];
    await Promise.all([a.find(3), b.find(4)]);
    const ids = range(200).map((i) => (i * 37) % 200);

    expect(idsOf(await a.findMany(ids))).toEqual(ids);
    expect(idsOf(await b.findMany(ids))).toEqual(ids);

    expect(loadMany.mock.calls).toEqual([[ids.filter((id) => id !== 3 && id !== 4)]]);
  });

  it('keeps that order when the first key is the last to be answered, and repeats', async () => {
    const { readers, loadMany } = table('late');
    const instance = await site.start();
    const first = instance.link.holdReply('entries.claim');
    const reading = readers(instance).findMany([9, 2, 7, 2, 4]);
    await first.reached;
    await instance.cache.get('late', 4);
    await first.open();

    expect(idsOf(await reading)).toEqual([9, 2, 7, 2, 4]);
    expect(loadMany.mock.calls).toEqual([[[9, 2, 7, 4]]]);
  });

  it('leaves out absent keys, and lets the single reader say so in its own way', async () => {
    const { readers, loadMany, loadOne } = table('absent');
    const [a, b] = [readers(await site.start()), readers(await site.start())];

    for (const { findMany } of [a, b]) expect(idsOf(await findMany([5000, 1]))).toEqual([1]);
    for (const { find } of [a, a]) await expect(find(5000)).rejects.toThrow(NotFoundException);
    expect(await b.find(1)).toEqual({ id: 1, version: 1 });
    expect(await a.findMany([5000])).toEqual([]);

    expect(loadMany).toHaveBeenCalledOnce();
    expect(loadOne.mock.calls).toEqual([[5000]]);
  });

  it("waits for a key that another instance's single reader is loading", async () => {
    const { readers, loadMany, loadOne } = table('lease');
    const [a, b] = [readers(await site.start()), readers(await site.start())];
    const slow = new Gate();
    loadOne.mockImplementationOnce((id) => slow.pass().then(() => ({ id, version: 7 })));
    const single = a.find(2);
    await slow.reached;

    const many = b.findMany([1, 2, 3]);
    await expect.poll(() => loadMany.mock.calls).toEqual([[[1, 3]]]);
    await slow.open();

    expect((await many)[1]).toEqual(await single);
    expect(loadMany).toHaveBeenCalledOnce();
  });

  it('loads each key once for overlapping batches in opposite orders', async () => {
    const { readers, loadMany } = table('overlap');
    const [a, b] = [readers(await site.start()), readers(await site.start())];
    const lists = [range(100), range(100, 50).reverse(), range(150), range(100).reverse()];

    const answers = await Promise.all(lists.map((ids, i) => (i % 2 ? a : b).findMany(ids)));

    expect(answers.map(idsOf)).toEqual(lists);
    expect(loadMany.mock.calls.flat(2)).toHaveLength(150);
  });

  it('stores all keys but the one that was written during the load', async () => {
    const { readers, loadMany, db } = table('race');
    const [{ findMany }, writer] = [readers(await site.start()), await site.start()];
    await writer.cache.invalidate({ name: 'race', key: 0 });
    const slow = new Gate();
    loadMany.mockImplementationOnce(async (ids) => {
      await slow.pass();
      return ids.map((id) => ({ id, version: 1 }));
    });
    const reading = findMany([1, 2, 3]);
    await slow.reached;

    await writer.cache.write({ name: 'race', key: 2 }, () => db.version++);
    await slow.open();
    await reading;

    expect((await findMany([1, 2, 3])).map(({ version }) => version)).toEqual([1, 2, 1]);
  });

  it('loads a fenced key with the others, and does not store it', async () => {
    const { readers, loadMany } = table('fence');
    const [{ findMany }, writer] = [readers(await site.start()), await site.start()];

    await writer.cache.write({ name: 'fence', key: 2 }, () => findMany([1, 2, 3]));
    await findMany([1, 2, 3]);

    expect(loadMany.mock.calls).toEqual([[[1, 2, 3]], [[2]]]);
  });
});
