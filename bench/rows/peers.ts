import type { Setup } from '../subjects/subject.js';
import { mixed } from '../trials/fleet.js';
import { hits, misses } from '../trials/reads.js';
import { routeHits } from '../trials/routes.js';
import type { Experiment } from '../trials/trial.js';
import type { Shape } from '../values.js';
import type { Row, Section } from './row.js';

/** Every peer on Redis alone. node-redis, under cache-manager, always pipelines. */
export function redisPeers(shape: Shape, experiment: (setup: Setup) => Experiment): Row['others'] {
  const on = (subject: Setup['subject'], autoPipelining = false): Experiment =>
    experiment({ subject, shape, tier: 'redis', autoPipelining });
  return {
    'layered-loader': on('layered-loader'),
    'layered-loader, auto-pipelining': on('layered-loader', true),
    BentoCache: on('bentocache'),
    'BentoCache, auto-pipelining': on('bentocache', true),
    'cache-manager': on('cache-manager'),
  };
}

function rowsFor(
  shape: Shape,
  size: string,
  goals: { copy: number; express: number; fastify: number },
): Row[] {
  const memory = { shape, tier: 'memory' } as const;
  const frozen = { ...memory, frozen: true };
  const both = { shape, tier: 'both' } as const;
  const fleet = (id: string, period: number, goal?: Row['goal']): Row => ({
    id: `${id}/${shape}`,
    title: `3 instances, ${100 / period}% writes, ${size}`,
    goal,
    ours: mixed({ ...both, subject: 'breakwater' }, period),
    others: {
      BentoCache: mixed({ ...both, subject: 'bentocache' }, period),
      'BentoCache, auto-pipelining': mixed(
        { ...both, subject: 'bentocache', autoPipelining: true },
        period,
      ),
    },
  });
  const route = (platform: 'express' | 'fastify', name: string): Row => ({
    id: `route-${platform}/${shape}`,
    title: `Cached route on ${name}, ${size}`,
    goal: { atLeast: goals[platform] },
    ours: routeHits({ ...memory, platform, subject: 'breakwater-route' }),
    others: { CacheInterceptor: routeHits({ ...memory, platform, subject: 'cache-interceptor' }) },
  });
  return [
    {
      id: `memory-hit/${shape}`,
      title: `Memory hit, own copy, ${size}`,
      goal: { atLeast: goals.copy },
      ours: hits({ ...memory, subject: 'breakwater' }, 1),
      others: { BentoCache: hits({ ...memory, subject: 'bentocache' }, 1) },
    },
    {
      id: `frozen-hit/${shape}`,
      title: `Memory hit, frozen, ${size}`,
      goal: { atLeast: 1 },
      ours: hits({ ...frozen, subject: 'breakwater' }, 1),
      others: {
        'layered-loader': hits({ ...frozen, subject: 'layered-loader' }, 1),
        'cache-manager': hits({ ...frozen, subject: 'cache-manager' }, 1),
      },
    },
    {
      id: `redis-hit/${shape}`,
      title: `Redis hit, 64 callers, ${size}`,
      goal: { atLeast: 2 },
      ours: hits({ subject: 'breakwater', shape, tier: 'redis' }, 64),
      others: redisPeers(shape, (setup) => hits(setup, 64)),
    },
    {
      id: `miss/${shape}`,
      title: `Miss and store, 64 callers, ${size}`,
      goal: { atLeast: 1 },
      ours: misses({ subject: 'breakwater', shape, tier: 'redis' }, 64),
      others: redisPeers(shape, (setup) => misses(setup, 64)),
    },
    route('express', 'Express'),
    route('fastify', 'Fastify'),
    fleet('mixed', 100, { atLeast: 2 }),
    fleet('few-writes', 1000),
  ];
}

export const besidePeers: Section = {
  title: 'Beside the fastest peer',
  rows: [
    ...rowsFor('1kb', '1 KB', { copy: 10, express: 1.3, fastify: 1.3 }),
    ...rowsFor('23kb', '23 KB', { copy: 5, express: 2, fastify: 3 }),
  ],
};
