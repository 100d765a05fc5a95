import { setTimeout as sleep } from 'node:timers/promises';
import type { CachingModuleOptions } from 'nestjs-breakwater';
import { parseInfo } from '../../../lib/store/redis/info.js';
import { deploy, type Topology } from '../../store/deployments.js';
import { Arena } from './arena.js';
import { FAULTS } from './faults.js';
import type { Figures } from './figures.js';
import type { Load } from './instance.fixture.js';

const INSTANCES = 3;

const LOAD: Load = {
  keys: 200,
  callers: [
    { count: 8, reads: ['plain', 'plain', 'variant', 'tagged', 'nested'] },
    { count: 4, reads: ['remote', 'remote', 'batch'], restMs: 2 },
    { count: 2, reads: [], writeShare: 1, restMs: 30 },
  ],
};

/** Small enough to fill up before a soak begins. */
const LOCAL = { maxEntries: 2000 };

export interface Plan {
  /** Chooses faults by their names. */
  only: RegExp;
  faultMs: number;
  /** How long the load goes on after each recovery. */
  afterMs: number;
  onFigures(figures: Figures): void;
}

/** Starts a deployment and instances under load, for the length of `work`. */
export async function inArena<T>(
  topology: Topology,
  work: (arena: Arena) => Promise<T>,
  caching?: CachingModuleOptions,
) {
  // Only the faults promote a replica, however slow the machine is.
  const deployment = await (topology === 'cluster'
    ? deploy.cluster({ nodeTimeout: 15_000 })
    : deploy[topology]());
  const arena = await Arena.open(deployment, INSTANCES, { local: LOCAL, ...caching });
  try {
    await arena.everywhere(({ call }) => call.recovered());
    await arena.apply(LOAD);
    return await work(arena);
  } finally {
    await arena.stop();
  }
}

/** Runs a topology's faults, one after another, and gives the first stale reads. */
export async function runFaults(topology: Topology, { only, faultMs, afterMs, onFigures }: Plan) {
  const faults = Object.entries(FAULTS[topology])
    .map(([name, fault]) => ({ name: `${topology}: ${name}`, fault }))
    .filter(({ name }) => only.test(name));
  if (faults.length === 0) return [];
  return inArena(topology, async (arena) => {
    for (const { name, fault } of faults) {
      onFigures(await arena.measure(name, () => fault(arena, faultMs), afterMs));
    }
    return arena.checker.judge().examples;
  });
}

/** Runs the load with no fault, and samples the largest heap and Redis's memory, in bytes. */
export function soak(ms: number, samples: number) {
  return inArena('single', async (arena) => {
    const memory: { heap: number; redis: number }[] = [];
    const sample = async () => {
      while (memory.length < samples) {
        await sleep(ms / samples);
        const heaps = await arena.everywhere(({ call }) => call.heapBytes());
        const info = parseInfo(await arena.deployment.nodes[0]!.admin.info('memory'));
        memory.push({ heap: Math.max(...heaps), redis: Number(info.used_memory) });
      }
    };
    return { figures: await arena.measure('single: soak', sample, 0), memory };
  });
}
