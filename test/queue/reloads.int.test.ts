import { expect, it } from 'vitest';
import { Gate, type Instance } from '../support/engine/index.js';
import { onBothStores, table } from '../writes/stores.js';

const queueOf = ({ runtime }: Instance) => runtime.engine.store.jobs.inspect('price');

onBothStores((pair) => {
  it('reloads on the instance that has the reader, and the write does not wait', async () => {
    const [a, b] = await pair();
    const db = table({ 1: 10 });
    const gate = new Gate();
    b.cached('price', (id: number) => gate.pass().then(() => db.find(id)));
    const options = { name: 'price', key: (id: number) => id, strategy: 'queued' };
    await a.writer('Invalidate', options, (id: number) => (db.rows[id] = 20))(1);
    await gate.reached;
    await gate.open();
    await expect.poll(() => a.cache.get('price', 1)).toEqual({ value: 20 });
    expect(db.loads).toBe(1);
  });

  it('merges the jobs of a key, and lets a method opt out', async () => {
    const [a] = await pair({ strategy: 'queued' });
    for (const key of [1, 2, 1, '1', 2]) await a.cache.invalidate({ name: 'price', key });
    await a.cache.invalidate({ name: 'price', key: 3, strategy: 'delete-then-update' });
    expect((await queueOf(a)).depth).toBe(2);
  });

  it('never keeps a reload that a write overtook, nor runs the next beside it', async () => {
    const [a, b] = await pair({ strategy: 'queued' });
    const db = table({ 1: 0 });
    const gate = new Gate();
    for (const instance of [a, b]) {
      instance.cached('price', (id: number) => db.find(id).finally(() => gate.pass()));
    }
    for (const price of [1, 2, 3]) {
      await a.cache.write({ name: 'price', key: 1 }, () => (db.rows[1] = price));
      await gate.reached;
    }
    expect(db.loads).toBe(1);
    await gate.open();
    await expect.poll(() => b.cache.get('price', 1)).toEqual({ value: 3 });
    expect(db.loads).toBe(2);
  });

  it('reloads object keys and keys from the result, once the transaction has ended', async () => {
    const [a, b] = await pair({ strategy: 'queued' });
    b.cached('price', (key: { day: Date }) => key.day.getUTCFullYear());
    const key = { day: new Date('2020-05-05') };
    await a.cache.writeScope(async () => {
      await a.cache.write({ name: 'price', resultKey: (row: object) => row }, () => key);
      expect(a.link.count('jobs.push')).toBe(0);
    });
    await expect.poll(() => b.cache.get('price', key)).toEqual({ value: 2020 });
  });

  it('retries a job that fails, and gives it up in the end', async () => {
    const [a, b] = await pair({ strategy: 'queued', queue: { attempts: 2 } });
    b.cached('price', () => Promise.reject(new RangeError('No')));
    await a.cache.invalidate({ name: 'price', key: 1 });
    await expect.poll(() => queueOf(a)).toEqual({ depth: 0, deadLetters: 1 });
    expect(b.counters('price').loads).toBe(2);
  });
});
