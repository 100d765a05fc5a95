import {
  Inject,
  Injectable,
  type OnApplicationBootstrap,
  type OnModuleDestroy,
} from '@nestjs/common';
import type { Monitor } from '../engine/monitor.js';
import { LockTaker } from '../lock/lock-taker.js';
import { CacheService } from '../nest/cache.service.js';
import type { Runtime } from '../nest/runtime.js';
import { CACHE_RUNTIME } from '../nest/tokens.js';
import { ROOT_GUARD } from '../store/address.js';
import { CDC_OPTIONS } from './cdc.module-definition.js';
import { type CdcOptions, resolveCdcOptions } from './cdc.options.js';
import type { Change } from './change.js';
import { ChangeApplier } from './delivery/change-applier.js';
import { type CdcStatus, ChangeReader } from './delivery/change-reader.js';
import type { Problem } from './rules/drop-plan.js';
import { RuleBook } from './rules/rule-book.js';

/** An application has one gauge, and may follow several databases. */
const readersOf = new WeakMap<Monitor, ChangeReader[]>();

/** Reads the module's source while the application runs, and takes changes from anywhere else. */
@Injectable()
export class CdcService implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly applier: ChangeApplier;
  private readonly reader: ChangeReader | undefined;

  constructor(
    @Inject(CDC_OPTIONS) options: CdcOptions,
    @Inject(CacheService) cache: CacheService,
    @Inject(CACHE_RUNTIME) { engine, settings }: Runtime,
  ) {
    const { source, tables, lease, settle = settings.settle } = resolveCdcOptions(options);
    const rules = new RuleBook(tables);
    const report = (problem: Problem): void =>
      engine.monitor.emit({ type: 'problem', source: 'cdc', ...problem });
    const dropEverything = (): Promise<void> =>
      engine.writes.drop([{ guard: ROOT_GUARD }], settle ?? 0);
    this.applier = new ChangeApplier({ rules, cache, dropEverything, settle, report });

    if (!source || settings.mode === 'off') return;
    this.reader = new ChangeReader({
      source,
      rules,
      applier: this.applier,
      locks: new LockTaker(engine),
      checkpoints: engine.store.checkpoints,
      prefix: settings.prefix ?? 'local',
      leaseMs: lease,
      report,
    });
    reportLag(engine.monitor, this.reader);
  }

  /**
   * Invalidates what the rules make of these changes, such as those of `decodeChangeMessage`. It
   * resolves once every instance has confirmed, and rejects while Redis is unavailable.
   */
  apply(changes: readonly Change[]): Promise<void> {
    return this.applier.apply(changes);
  }

  /** Whether this instance is the one that reads, and how far behind it is. */
  status(): CdcStatus {
    return this.reader?.status() ?? { reading: false };
  }

  async onApplicationBootstrap(): Promise<void> {
    await this.reader?.start();
  }

  async onModuleDestroy(): Promise<void> {
    await this.reader?.stop();
  }
}

function reportLag(monitor: Monitor, reader: ChangeReader): void {
  const readers = [...(readersOf.get(monitor) ?? []), reader];
  readersOf.set(monitor, readers);
  monitor.gauge('cdcLagMs', () => {
    const lags = readers.flatMap((each) => each.status().lagMs ?? []);
    return lags.length > 0 ? Math.max(...lags) : undefined;
  });
}
