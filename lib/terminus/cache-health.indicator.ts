import { Inject, Injectable } from '@nestjs/common';
import { type HealthIndicatorResult, HealthIndicatorService } from '@nestjs/terminus';
import * as v from 'valibot';
import type { Duration } from '../duration.js';
import { duration, flag, options, parse } from '../nest/options/fields.js';
import type { Runtime } from '../nest/runtime.js';
import { CACHE_RUNTIME } from '../nest/tokens.js';
import { ROOT_GUARD } from '../store/address.js';

/** The options of `CacheHealthIndicator.isHealthy`. */
export interface CacheHealthOptions {
  /** `true` makes trouble take it down. By default it only sets `message`, since reads go on without Redis. */
  required?: boolean;
  /** Counts it as trouble if change capture is further behind than this. */
  maxCdcLag?: Duration;
}

const schema = options({ required: v.optional(flag, false), maxCdcLag: v.optional(duration) });

/** A Terminus health indicator. List it in the providers of a module that imports `TerminusModule`. */
@Injectable()
export class CacheHealthIndicator {
  constructor(
    @Inject(HealthIndicatorService) private readonly indicators: HealthIndicatorService,
    @Inject(CACHE_RUNTIME) private readonly runtime: Runtime,
  ) {}

  /** Makes one round trip to Redis, within `timeout.read`. The result names no host. */
  async isHealthy<const Key extends string>(
    key: Key,
    given: CacheHealthOptions = {},
  ): Promise<HealthIndicatorResult<Key>> {
    const { required, maxCdcLag = Infinity } = parse(schema, given, 'CacheHealthIndicator');
    const { engine, statistics } = this.runtime;
    const answered = await engine.store.guards.inspect(ROOT_GUARD).then(Boolean, () => false);
    const { breaker, member, pendingInvalidations, cdcLagMs } = statistics.state();
    const details = { breaker, member, pendingInvalidations, cdcLagMs };

    let message: string | undefined;
    if (!answered || breaker === 'open') message = 'Redis is unavailable';
    else if ((cdcLagMs ?? 0) > maxCdcLag) message = 'Change capture is behind';
    const indicator = this.indicators.check(key);
    if (message === undefined) return indicator.up(details);
    return required
      ? indicator.down({ ...details, message })
      : indicator.up({ ...details, message });
  }
}
