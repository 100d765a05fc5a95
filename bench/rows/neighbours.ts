import type { Setup } from '../subjects/subject.js';
import { hits, keysFor } from '../trials/reads.js';
import type { Shape } from '../values.js';
import { redisPeers } from './peers.js';
import type { Row, Section } from './row.js';

const TIERS = [
  { tier: 'memory', name: 'Memory hit', callers: 1 },
  { tier: 'redis', name: 'Redis hit', callers: 64 },
] as const;

/** What each case changes from a decorated method with a string key and a plain 1 KB value. */
const CASES: Record<string, Partial<Setup>> = {
  CacheService: { via: 'service' },
  'number key': { via: 'number-key' },
  'object key': { via: 'object-key' },
  variant: { via: 'variant' },
  tag: { via: 'tag' },
  'ten tags': { via: 'ten-tags' },
  Dates: { shape: 'dates' },
  'class instance': { shape: 'class' },
  'deep tree': { shape: 'tree' },
  dictionary: { shape: 'dictionary' },
  numbers: { shape: 'numbers' },
  'non-ASCII text': { shape: 'unicode' },
  'embedded store': { store: 'embedded' },
  Cluster: { store: 'cluster' },
};

export const besideNeighbours: Section = {
  title: 'Beside the plain case',
  rows: TIERS.flatMap(({ tier, name, callers }) => {
    const plain: Setup = { subject: 'breakwater', shape: '1kb', tier };
    const row = (what: string, ours: Row['ours']): Row => ({
      id: `${tier}-case/${what.toLowerCase().replaceAll(' ', '-')}`,
      title: `${name}, ${what}`,
      goal: { atLeast: 1 / 3 },
      ours,
      others: { plain: hits(plain, callers) },
    });
    return [
      ...Object.entries(CASES).map(([what, change]) =>
        row(what, hits({ ...plain, ...change }, callers)),
      ),
      row('9000 keys', hits(plain, callers, 9000)),
      ...(tier === 'memory' ? [row('64 callers', hits(plain, 64))] : []),
    ];
  }),
};

function sizeRows(shape: Shape): Row[] {
  const callers = Math.min(64, keysFor(shape) - 1);
  return [
    {
      id: `memory-size/${shape}`,
      title: `Memory hit, own copy, ${shape}`,
      ours: hits({ subject: 'breakwater', shape, tier: 'memory' }, 1),
      others: { BentoCache: hits({ subject: 'bentocache', shape, tier: 'memory' }, 1) },
    },
    {
      id: `redis-size/${shape}`,
      title: `Redis hit, ${callers} callers, ${shape}`,
      ours: hits({ subject: 'breakwater', shape, tier: 'redis' }, callers),
      others: redisPeers(shape, (setup) => hits(setup, callers)),
    },
  ];
}

export const otherSizes: Section = {
  title: 'Other sizes, beside the fastest peer',
  rows: (['50b', '230kb', '1mb'] as const).flatMap(sizeRows),
};
