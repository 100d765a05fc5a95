import type {
  OnApplicationBootstrap,
  OnApplicationShutdown,
  OnModuleDestroy,
} from '@nestjs/common';
import type { Clock } from '../clock.js';
import { TypeRegistry, ValueCodec } from '../codec/value.js';
import { Counter } from '../counter/counter.js';
import { Engine } from '../engine/engine.js';
import type { Monitor } from '../engine/monitor.js';
import { Locker } from '../lock/locker.js';
import { Auditor } from '../observe/auditor.js';
import { Reporter } from '../observe/reporter.js';
import { Statistics } from '../observe/statistics.js';
import { ReloadQueue } from '../queue/reload-queue.js';
import type { Store } from '../store/store.js';
import { defaultDefinition } from './options/definitions.js';
import { engineSettings } from './options/engine-settings.js';
import { name as nameField, parse } from './options/fields.js';
import type { ModuleSettings } from './options/module.schema.js';
import {
  type MethodReader,
  type ReaderKind,
  Readers,
  type ReaderTraits,
  type Upkeep,
} from './readers.js';
import { type MethodWriter, type WriterKind, WRITERS } from './writers.js';
import { Writes } from './writes.js';

/** The most counter names that one app can use. */
export const MAX_COUNTERS = 10_000;

/** One app's engine and features, tied to that app's life cycle. */
export class Runtime implements OnApplicationBootstrap, OnModuleDestroy, OnApplicationShutdown {
  readonly types: TypeRegistry;
  readonly engine: Engine;
  readonly locker: Locker;
  readonly readers: Readers;
  readonly writes: Writes;
  readonly statistics: Statistics;
  readonly reporter: Reporter;
  private readonly auditor: Auditor;
  private readonly queue: ReloadQueue;
  private readonly counters = new Map<string, Counter>();
  private readonly upkeep: Upkeep[] = [];
  private bootstrapped = false;
  private stopping: Promise<void> | undefined;

  constructor(
    readonly settings: ModuleSettings,
    store: Store,
    monitor: Monitor,
    clock: Clock,
  ) {
    const types = (this.types = new TypeRegistry(settings.types));
    const newCodec = (): ValueCodec =>
      new ValueCodec(types.fork(), { maxBytes: settings.maxValueBytes });
    const engine = (this.engine = new Engine(
      store,
      newCodec,
      engineSettings(settings),
      monitor,
      clock,
    ));
    this.statistics = new Statistics(engine);
    this.reporter = new Reporter(engine, this.statistics, settings.settle ?? 0);
    this.auditor = new Auditor(engine);
    const locker = (this.locker = new Locker(engine));
    const queue = (this.queue = new ReloadQueue(engine, {
      ...settings.queue,
      drainMs: settings.queue.drain,
    }));
    this.writes = new Writes(engine, settings, types, locker, queue);
    this.readers = new Readers(
      engine,
      defaultDefinition(settings, types),
      locker,
      queue,
      (upkeep) => {
        this.upkeep.push(upkeep);
        // A lazy module's readers come after the app has started.
        if (this.bootstrapped) void engine.background.start(async () => upkeep.start());
      },
    );
  }

  /** Whether the module has a `scope`. */
  get hasScope(): boolean {
    return this.settings.scope !== undefined;
  }

  /** The reader of a decorated method. Wrong options throw. */
  reader(kind: ReaderKind, name: string, options: unknown, traits: ReaderTraits): MethodReader {
    if (!traits.background) this.auditor.exempt(name);
    return this.readers.define(kind, name, options, traits);
  }

  /** The writer of a decorated method. Wrong options throw. */
  writer(kind: WriterKind, defaultName: string, options: unknown): MethodWriter {
    return WRITERS[kind](this, options, defaultName);
  }

  /** The counter of a name, made on first use. */
  counter(name: string): Counter {
    let counter = this.counters.get(name);
    if (counter) return counter;
    if (this.counters.size >= MAX_COUNTERS) {
      throw new RangeError(
        `More than ${MAX_COUNTERS} counter names are in use; put what varies in the key`,
      );
    }
    counter = new Counter(this.engine, this.types, parse(nameField, name, 'The counter name'));
    this.counters.set(name, counter);
    return counter;
  }

  /** Sends what every counter has added so far. */
  async flushCounters(): Promise<void> {
    await Promise.all([...this.counters.values()].map((counter) => counter.flush()));
  }

  async onApplicationBootstrap(): Promise<void> {
    this.bootstrapped = true;
    this.reporter.start();
    await Promise.all(this.upkeep.map(async (upkeep) => upkeep.start()));
  }

  /** Background loads end here, while the app's database is still open. */
  async onModuleDestroy(): Promise<void> {
    this.auditor.stop();
    for (const upkeep of this.upkeep.splice(0)) upkeep.stop?.();
    await this.queue.stop();
  }

  /** By now the app's server has closed, so no request is still reading or writing. */
  onApplicationShutdown(): Promise<void> {
    return (this.stopping ??= this.stop());
  }

  private async stop(): Promise<void> {
    await Promise.all([this.reporter, ...this.counters.values()].map((part) => part.stop()));
    await this.engine.stop();
  }
}
