import { parseInfo } from '../../lib/store/redis/info.js';
import { startCluster, type RedisCluster } from '../../test/support/servers/cluster.js';
import { startRedis, type RedisServer } from '../../test/support/servers/redis.js';
import { Instance } from '../instance/instance.js';
import type { Setup } from '../subjects/subject.js';
import { sum, type Timing } from '../timing.js';

/** What one subject did in one round. */
export interface Sample {
  /** In the row's unit. */
  score: number;
  /** Milliseconds. */
  p50?: number;
  p99?: number;
  /** Commands that Redis ran for each call, those inside scripts included. */
  commands?: number;
  /** Milliseconds of processor time for each call: in the subject's processes, and in Redis. */
  cpu?: number;
  redisCpu?: number;
  /** Redis memory for each entry. */
  bytes?: number;
  staleReads?: number;
  /** How far the process's resident memory grew. */
  peakMb?: number;
}

export type Experiment = (trial: Trial) => Promise<Sample>;

export interface TrialOptions {
  seconds: number;
  /** Multiplies the sizes of the rows with very many keys or instances. */
  scale: number;
  /** Where to save a CPU profile of the timed part. */
  profile?: string;
}

/** One round of one subject, on servers and processes of its own. */
export class Trial {
  private readonly instances: Instance[] = [];
  private cluster?: RedisCluster;

  private constructor(
    readonly options: TrialOptions,
    readonly redis: RedisServer,
  ) {}

  static async run(experiment: Experiment, options: TrialOptions): Promise<Sample> {
    const trial = new Trial(options, await startRedis());
    try {
      return await experiment(trial);
    } finally {
      await Promise.all(trial.instances.map((instance) => instance.stop()));
      await Promise.all([trial.redis.stop(), trial.cluster?.stop()]);
    }
  }

  async start(setup: Setup): Promise<Instance> {
    if (setup.store === 'cluster') this.cluster ??= await startCluster({ replicas: false });
    const { host, port } = this.redis;
    const instance = new Instance({ setup, redis: { host, port }, ...this.cluster?.options });
    this.instances.push(instance);
    await instance.ready;
    return instance;
  }

  async startMany(count: number, setup: Setup): Promise<Instance[]> {
    const started: Instance[] = [];
    while (started.length < count) started.push(await this.start(setup));
    return started;
  }

  scaled(size: number): number {
    return Math.ceil(size * this.options.scale);
  }

  /** Runs `work` to warm the code up, for `warmUp` times as long, and then for the record. */
  async measure<T>(work: (seconds: number) => Promise<T>, warmUp = 0.5): Promise<Observed<T>> {
    await work(this.options.seconds * warmUp);
    return this.observe(() => work(this.options.seconds));
  }

  /** Runs `work` under the profiler if that was asked for, and counts what Redis did meanwhile. */
  async observe<T>(work: () => Promise<T>): Promise<Observed<T>> {
    const { profile: file } = this.options;
    const [instance] = this.instances;
    if (file) await instance?.send({ task: 'startProfile' });
    await this.onEveryNode(({ admin }) => admin.config('RESETSTAT'));
    const before = await this.cpu();
    const result = await work();
    const after = await this.cpu();
    const stats = await this.onEveryNode(({ admin }) => admin.info('stats'));
    if (file) await instance?.send({ task: 'saveProfile', file });
    return {
      result,
      commands: total(stats, 'total_commands_processed'),
      keysFound: total(stats, 'keyspace_hits'),
      cpu: after.cpu - before.cpu,
      redisCpu: after.redisCpu - before.redisCpu,
    };
  }

  /** The memory that all keys take, by Redis's own count. */
  async bytesInRedis(): Promise<number> {
    const sizes = await this.onEveryNode(async ({ admin }) => {
      const keys = await admin.keysBuffer('*');
      return Promise.all(keys.map(async (key) => (await admin.memory('USAGE', key)) ?? 0));
    });
    return sum(sizes.flat());
  }

  private async cpu(): Promise<{ cpu: number; redisCpu: number }> {
    const info = await this.onEveryNode(({ admin }) => admin.info('cpu'));
    return {
      cpu: sum(await Promise.all(this.instances.map((instance) => instance.run('cpu')))),
      redisCpu: 1000 * (total(info, 'used_cpu_user') + total(info, 'used_cpu_sys')),
    };
  }

  private onEveryNode<T>(ask: (node: RedisServer) => Promise<T>): Promise<T[]> {
    return Promise.all((this.cluster?.nodes ?? [this.redis]).map(ask));
  }
}

/** Adds up one field of several nodes' INFO. */
function total(infos: string[], field: string): number {
  return sum(infos.map((text) => Number(parseInfo(text)[field])));
}

export interface Observed<T> {
  result: T;
  commands: number;
  keysFound: number;
  cpu: number;
  redisCpu: number;
}

/** What each of some calls cost. */
export function costs(
  { commands, cpu, redisCpu }: Observed<unknown>,
  calls: number,
): Omit<Sample, 'score'> {
  return { commands: commands / calls, cpu: cpu / calls, redisCpu: redisCpu / calls };
}

/** The sample of a row that is scored in calls a second. */
export function throughput(observed: Observed<Timing>): Sample {
  const { rate, p50, p99, calls } = observed.result;
  return { score: rate, p50, p99, ...costs(observed, calls) };
}

/** The sample of a row that is scored by its median latency. */
export function latency(observed: Observed<Timing>): Sample {
  return { ...throughput(observed), score: observed.result.p50 };
}
