import type { Setup } from '../subjects/subject.js';
import { invalidations, retention, warming, warmingBar } from '../trials/bulk.js';
import { roundTrip, waiting, writes } from '../trials/fleet.js';
import { batchHits, hits, rejections } from '../trials/reads.js';
import { routeHits } from '../trials/routes.js';
import type { Row, Section } from './row.js';

const ours: Setup = { subject: 'breakwater', shape: '1kb', tier: 'both' };
const onRedis: Setup = { ...ours, tier: 'redis' };
const small: Setup = { ...ours, shape: '50b' };
const LOCAL_TIER_MB = (64 * 2 ** 20) / 1e6;

export const besideFloors: Section = {
  title: 'Beside a floor',
  rows: [
    ...(['1kb', '23kb'] as const).map((shape): Row => ({
      id: `one-caller/${shape}`,
      title: `Redis hit, one caller, ${shape}`,
      goal: { atLeast: 1 / 1.2 },
      ours: hits({ ...onRedis, shape }, 1),
      others: { 'GET and JSON.parse': hits({ ...onRedis, shape, subject: 'bare-get' }, 1) },
    })),
    ...(['1kb', '23kb'] as const).map((shape): Row => ({
      id: `many-callers/${shape}`,
      title: `Redis hit, 64 callers, ${shape}`,
      ours: hits({ ...onRedis, shape }, 64),
      others: { 'MGET and JSON.parse': hits({ ...onRedis, shape, subject: 'bare-mget' }, 64) },
    })),
    ...(['express', 'fastify'] as const).flatMap((platform) =>
      (['1kb', '23kb'] as const).map((shape): Row => {
        const route = { shape, platform, tier: 'memory' } as const;
        return {
          id: `route-floor/${platform}-${shape}`,
          title: `Cached route, ${platform}, ${shape}`,
          ours: routeHits({ ...route, subject: 'breakwater-route' }),
          others: { 'ready-made bodies, no cache': routeHits({ ...route, subject: 'bare-route' }) },
        };
      }),
    ),
    ...[3, 10, 50].map((instances): Row => ({
      id: `write/${instances}-instances`,
      title: `Uncontended write, ${instances} instances`,
      unit: 'ms',
      goal: instances === 3 ? { atMost: 4 } : undefined,
      once: instances > 3,
      ours: writes(ours, instances),
      others: { 'one round trip': roundTrip },
    })),
    ...(['tag', 'cache'] as const).map((what): Row => ({
      id: `invalidate/${what}`,
      title: `Invalidating a ${what} of 1,000,000 entries`,
      unit: 'ms',
      // The same cost, with room for the noise between two runs.
      goal: { atMost: 1.25 },
      once: true,
      ours: invalidations({ ...small, via: 'tag' }, what, 1_000_000),
      others: { '1,000 entries': invalidations({ ...small, via: 'tag' }, what, 1000) },
    })),
    {
      id: 'waiter',
      title: "Answer after another instance's load ends",
      unit: 'ms',
      goal: { atMost: 5 },
      ours: waiting(ours),
      others: {},
    },
    {
      id: 'cached-many',
      title: '@CachedMany of 100 keys from Redis, 8 callers',
      goal: { atLeast: 2 },
      ours: batchHits(onRedis, 8),
      others: { 'layered-loader': batchHits({ ...onRedis, subject: 'layered-loader' }, 8) },
    },
    ...[100_000, 1_000_000].map((entries): Row => ({
      id: `warm/${entries}-keys`,
      title: `Warming ${entries.toLocaleString('en')} small values`,
      unit: 'keys/s',
      goal: { atLeast: 1 },
      once: entries > 100_000,
      ours: warming(small, entries),
      others: { 'half of redis-cli --pipe, capped': warmingBar(small.shape, entries) },
    })),
    {
      id: 'bloom',
      title: 'Bloom rejection, 64 callers',
      goal: { atLeast: 1 },
      ours: rejections({ ...ours, via: 'bloom' }, 64),
      others: { 'our Redis hit': hits(onRedis, 64) },
    },
    {
      id: 'retained-memory',
      title: 'Memory gained after 5,000,000 distinct keys',
      unit: 'MB',
      goal: { atMost: LOCAL_TIER_MB + 50 },
      once: true,
      ours: retention(small, 5_000_000),
      others: {},
    },
  ],
};
