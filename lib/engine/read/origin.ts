import { type Clock, sleep } from '../../clock.js';
import { LoadTimeoutError, OriginOverloadedError } from '../../errors.js';
import type { Rates } from '../../store/features.js';
import { Ambient } from '../ambient.js';
import type { Cache } from '../cache.js';
import type { Monitor } from '../monitor.js';
import type { Seat } from './origin-limit.js';

/** Runs the methods that load, within the fleet's rate and the load timeout. */
export class Origin {
  private readonly loads = new Ambient<Seat>();

  constructor(
    private readonly rates: Rates,
    private readonly clock: Clock,
    private readonly monitor: Monitor,
  ) {}

  /** The seat of the load that the present code is part of. */
  get current(): Seat | undefined {
    const seat = this.loads.current;
    return seat && seat.loading > 0 ? seat : undefined;
  }

  /** The caller must hold `seat`. */
  async load(cache: Cache, seat: Seat, method: () => unknown): Promise<unknown> {
    const { rate } = cache.limit.settings;
    if (rate !== undefined) await this.awaitTurn(cache, rate);
    const startedAt = this.clock.now();
    let failed = true;
    cache.counters.loads++;
    seat.loading++;
    try {
      const value = await this.loads.run(seat, () =>
        this.monitor.trace('load', cache.name, () => this.inTime(cache, method)),
      );
      failed = false;
      return value;
    } finally {
      seat.loading--;
      if (failed) cache.counters.failedLoads++;
      const durationMs = this.clock.now() - startedAt;
      this.monitor.emit({ type: 'load', cache: cache.name, durationMs, failed });
    }
  }

  private inTime(cache: Cache, method: () => unknown): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const { timeoutMs } = cache.limit.settings;
      const result = Promise.resolve(method());
      const timer = this.clock.background(timeoutMs, () =>
        reject(new LoadTimeoutError(cache.name, timeoutMs)),
      );
      result.then(
        (value) => {
          timer.cancel();
          resolve(value);
        },
        (error: unknown) => {
          timer.cancel();
          // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- passed on as thrown
          reject(error);
        },
      );
    });
  }

  private async awaitTurn(cache: Cache, rate: number): Promise<void> {
    // Without the store there is no fleet to count, and the other limits still hold.
    const waitMs = await this.rates
      .reserve(cache.id, rate, cache.limit.settings.waitMs)
      .catch(() => 0);
    if (waitMs === undefined) throw new OriginOverloadedError(cache.name, 'rate');
    if (waitMs > 0) await sleep(this.clock, waitMs);
  }
}
