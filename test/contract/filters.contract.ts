import { expect, it } from 'vitest';
import { fingerprint, hasBits, setBits } from '../../lib/store/filter-bits.js';
import { TOKEN_LENGTH } from '../../lib/store/guards.js';
import { BRIEF, LONG, type Open, outlastBrief } from './subject.js';

const STAMP = 's'.repeat(2 * TOKEN_LENGTH);
const SHAPE = { bits: 1024, hashes: 7 };
const SHARD = 3;
const IDS = Array.from({ length: 20_000 }, (_, i) => `${i}`).filter(
  (id) => fingerprint(id).shard === SHARD,
);
const [A, B, C, D] = IDS as [string, string, string, string];

function bitmapOf(ids: string[]) {
  const bitmap = Buffer.alloc(SHAPE.bits / 8);
  for (const id of ids) setBits(bitmap, SHAPE, fingerprint(id).hashes);
  return bitmap;
}

export function filtersContract(open: Open) {
  async function setUp() {
    const store = await open();
    const { filters } = store;
    const begin = (build = 'build') => filters.openBuild('c', SHARD, build, LONG);
    const install = (ids: string[], { build = 'build', lifeMs = LONG } = {}) => {
      const built = { build, stamp: STAMP, shape: SHAPE, bitmap: bitmapOf(ids), lifeMs };
      return filters.install('c', SHARD, built);
    };
    const test = (...ids: string[]) => Promise.all(ids.map((id) => filters.test('c', id, STAMP)));
    return { store, filters, begin, install, test };
  }

  it('tells a writer whether the journal still had its key', async () => {
    const { filters } = await setUp();
    expect(await filters.add('c', A, 'writer', LONG)).toBe(false);
    expect(await filters.add('c', A, 'another', LONG)).toBe(false);
    expect(await filters.add('c', A, 'writer', 0)).toBe(true);
    expect(await filters.add('c', A, 'writer', 0)).toBe(false);
  });

  it('proves nothing when missing, expired or built under other tokens', async () => {
    const { store, filters, begin, install, test } = await setUp();
    await filters.add('c', A, 'writer', 0);
    expect(await test(A, B)).toEqual(['unknown', 'unknown']);
    expect(await filters.inspect('c', SHARD)).toBeUndefined();

    await begin();
    await install([]);
    expect(await filters.test('c', B, STAMP.toUpperCase())).toBe('unknown');

    await begin();
    await install([], { lifeMs: BRIEF });
    await outlastBrief(store);
    expect(await test(B)).toEqual(['unknown']);
  });

  it('sets and tests the same bits as a builder, false positives included', async () => {
    const { filters, begin, install, test } = await setUp();
    await begin();
    await install(IDS.slice(0, 100));
    await Promise.all(IDS.slice(100, 200).map((id) => filters.add('c', id, 'writer', 0)));

    const bitmap = bitmapOf(IDS.slice(0, 200));
    const expected = IDS.map((id) => hasBits(bitmap, SHAPE, fingerprint(id).hashes));
    expect(await test(...IDS)).toEqual(expected.map((has) => (has ? 'maybe' : 'no')));
    expect(await filters.inspect('c', SHARD)).toEqual({
      stamp: STAMP,
      shape: SHAPE,
      builtAt: expect.any(Number),
      bitsSet: [...bitmap].map((byte) => byte.toString(2).replaceAll('0', '')).join('').length,
    });
  });

  it("adds the keys that a build's scan can have missed, and no others", async () => {
    const { filters, begin, install, test } = await setUp();
    await filters.add('c', A, 'finished', LONG);
    await filters.add('c', A, 'finished', 0);
    await filters.add('c', B, 'still-writing', LONG);
    await filters.add('c', B, 'finished', 0);
    await begin();
    await filters.add('c', C, 'meanwhile', 0);
    await filters.add('c', D, 'meanwhile', 0);
    expect(await install([])).toBe(true);
    expect(await test(A, B, C, D)).toEqual(['no', 'maybe', 'maybe', 'maybe']);
  });

  it('lists the keys that are being written, with no filter and during a build', async () => {
    const { store, filters, begin } = await setUp();
    await filters.add('c', A, 'writer', LONG);
    await filters.add('c', B, 'dead', BRIEF);
    await begin();
    await filters.add('c', C, 'finished', 0);
    await outlastBrief(store);
    expect(await filters.writing('c', SHARD)).toEqual([fingerprint(A).hashes]);
  });

  it('installs no build that was replaced, installed or ran out', async () => {
    const { store, filters, begin, install } = await setUp();
    await begin('replaced');
    await begin();
    expect(await install([], { build: 'replaced' })).toBe(false);
    expect(await install([])).toBe(true);
    expect(await install([])).toBe(false);

    await begin();
    await filters.renewBuild('c', SHARD, 'build', BRIEF);
    await outlastBrief(store);
    await filters.renewBuild('c', SHARD, 'build', LONG);
    expect(await install([])).toBe(false);
  });
}
