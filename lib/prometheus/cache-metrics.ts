import type { OnApplicationShutdown } from '@nestjs/common';
import { Counter, Gauge, Histogram, register, Registry } from 'prom-client';
import * as v from 'valibot';
import type { CacheService } from '../nest/cache.service.js';
import { field, options, parse } from '../nest/options/fields.js';
import type { InstanceStats } from '../observe/index.js';
import { SERIES, type Series } from './series.js';

/** The options of `CacheMetricsModule`. */
export interface CacheMetricsOptions {
  /** Default: prom-client's global one. */
  registry?: Registry;
  /** Starts the name of every metric. Default: `'breakwater_'`. */
  prefix?: string;
}

const schema = options({
  registry: v.optional(v.instance(Registry, 'must be a prom-client Registry')),
  prefix: v.optional(
    field('letters, digits and underscores', (value) =>
      typeof value === 'string' && /^([a-z_]\w*)?$/i.test(value) ? value : undefined,
    ),
    'breakwater_',
  ),
});

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** The cache's metrics. Counters are read at each scrape, so a hit costs no more with them. */
export class CacheMetrics implements OnApplicationShutdown {
  private readonly registry: Registry;
  private readonly prefix: string;
  private readonly names: string[] = [];
  private scraped: InstanceStats | undefined;

  constructor(
    private readonly cache: CacheService,
    given: CacheMetricsOptions,
  ) {
    const { registry = register, prefix } = parse(schema, given, 'CacheMetricsModule');
    this.registry = registry as Registry;
    this.prefix = prefix;
    for (const series of SERIES) this.add(series);
    const loads = this.histogram('load_duration_seconds', 'How long loads took.', 'cache');
    const locks = this.histogram('lock_wait_seconds', 'How long locks were awaited.', 'acquired');
    cache.events.subscribe((event) => {
      if (event.type === 'load') loads.observe({ cache: event.cache }, event.durationMs / 1000);
      if (event.type === 'lock') {
        locks.observe({ acquired: String(event.acquired) }, event.waitedMs / 1000);
      }
    });
  }

  /** The next app in this process, as in a test suite, can then use the same registry. */
  onApplicationShutdown(): void {
    for (const name of this.names) this.registry.removeSingleMetric(name);
  }

  private add(series: Series): void {
    const metric: Counter | Gauge = new (series.name.endsWith('_total') ? Counter : Gauge)({
      ...this.common(series.name, series.help),
      labelNames: series.labelNames,
      collect: (): void => {
        metric.reset();
        // A metric without labels is reset to 0, which is not the same as unknown.
        metric.remove({});
        for (const [labels, value] of series.read(this.stats())) metric.inc(labels, value);
      },
    });
  }

  private histogram(name: string, help: string, label: string): Histogram {
    return new Histogram({ ...this.common(name, help), labelNames: [label], buckets: SECONDS });
  }

  private common(
    suffix: string,
    help: string,
  ): { name: string; help: string; registers: Registry[] } {
    const name = this.prefix + suffix;
    this.names.push(name);
    return { name, help, registers: [this.registry] };
  }

  /** A scrape collects all its metrics in one turn, so they share one snapshot. */
  private stats(): InstanceStats {
    if (!this.scraped) queueMicrotask(() => (this.scraped = undefined));
    return (this.scraped ??= this.cache.stats());
  }
}
