import { describe, expect, it } from 'vitest';
import { Gate } from '../support/engine/index.js';
import { onBothStores, type Pair, table } from './stores.js';

const ROW = { name: 'row', key: 1 };

async function setUp(pair: Pair) {
  const [a, b] = await pair();
  const db = table({ 1: 'old' });
  const find = b.cached('row', db.find);
  await find(1);
  return { a, b, db, find, commit: new Gate() };
}

onBothStores((pair) => {
  describe('a write scope', () => {
    it.each([
      ['a key', ROW],
      ['a whole cache', { name: 'row', all: true }],
      ['a key from the result', { name: 'row', resultKey: () => 1 }],
    ])('keeps %s uncached until a late commit', async (_, target) => {
      const { a, db, find, commit } = await setUp(pair);
      const transaction = a.writer('WriteScope', {}, async () => {
        await a.cache.writeScope(() => a.cache.write(target, () => 'written'));
        await commit.pass();
        db.rows[1] = 'new';
      })();
      await commit.reached;
      expect(await find(1)).toBe('old');
      await commit.open();
      await transaction;
      const { loads } = db;
      expect([await find(1), await find(1), db.loads - loads]).toEqual(['new', 'new', 1]);
    });

    it('caches neither what it reads nor what it puts, since it may roll back', async () => {
      const { a, b, find } = await setUp(pair);
      const transaction = a.cache.writeScope(async () => {
        expect(await a.cache.getOrLoad('row', 1, () => 'uncommitted')).toBe('uncommitted');
        await a.cache.getOrLoad('row', 2, () => 'uncommitted');
        expect(await a.cache.set('row', 1, 'uncommitted', { version: 9 })).toBe(false);
        throw new RangeError('Rolled back');
      });
      await expect(transaction).rejects.toThrow(RangeError);
      expect([await find(1), await find(2)]).toEqual(['old', null]);
      expect(await b.cache.set('row', 1, 'next', { version: 2 })).toBe(true);
    });

    it.each(['before', 'after'])(
      'lasts as long as a scope inside it, which writes %s the outer one ends',
      async (when) => {
        const { a, db, find, commit } = await setUp(pair);
        const outerEnded = new Gate();
        let inner!: Promise<void>;
        await a.cache.writeScope(async () => {
          inner = a.cache.writeScope(async () => {
            if (when === 'before') await a.cache.invalidate(ROW);
            await outerEnded.pass();
            if (when === 'after') await a.cache.invalidate(ROW);
            await a.cache.getOrLoad('row', 2, () => 'uncommitted');
            await commit.pass();
            db.rows[1] = 'new';
          });
          await outerEnded.reached;
        });
        await outerEnded.open();
        await commit.reached;
        expect([await find(1), await find(2)]).toEqual(['old', null]);
        await commit.open();
        await inner;
        const { loads } = db;
        expect([await find(1), await find(1), db.loads - loads]).toEqual(['new', 'new', 1]);
      },
    );

    it('does not hold a write that starts after it has ended', async () => {
      const { a, b, find, commit } = await setUp(pair);
      let later!: Promise<void>;
      await a.cache.writeScope(
        () => void (later = commit.pass().then(() => a.cache.invalidate(ROW))),
      );
      await commit.open();
      await later;
      await find(1);
      expect(await b.cache.get('row', 1)).toEqual({ value: 'old' });
    });

    it('leaves the reads of other callers cached', async () => {
      const { b, db, find, commit } = await setUp(pair);
      const transaction = b.cache.writeScope(() => commit.pass());
      expect([await find(1), db.loads]).toEqual(['old', 1]);
      await commit.open();
      await transaction;
    });
  });

  describe('`settle`', () => {
    it('keeps out what a lagging replica gives, without delaying the write', async () => {
      const { a, db, find } = await setUp(pair);
      await a.cache.invalidate([
        { ...ROW, settle: '1h' },
        { tags: ['x'], settle: 0 },
      ]);
      expect(await find(1)).toBe('old');
      db.rows[1] = 'new';
      expect(await find(1)).toBe('new');
    });

    it('ends', async () => {
      const { a, b, find } = await setUp(pair);
      await a.cache.invalidate(ROW, { settle: 100 });
      await expect.poll(() => find(1).then(() => b.cache.get('row', 1))).toEqual({ value: 'old' });
    });
  });
});
