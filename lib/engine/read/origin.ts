import { type Clock, sleep } from '../../clock.js';
import { LoadTimeoutError, OriginOverloadedError } from '../../errors.js';
import type { Rates } from '../../store/features.js';
import { Ambient } from '../ambient.js';
import type { Cache } from '../cache.js';
import type { Monitor } from '../monitor.js';
import { type Result, unwrap } from './answer.js';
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

  /** Never rejects. The caller must hold `seat`. */
  attempt(cache: Cache, seat: Seat, method: () => unknown): Promise<Result> {
    const { rate } = cache.limit.settings;
    if (rate === undefined) return this.run(cache, seat, method);
    return this.awaitTurn(cache, rate).then(
      () => this.run(cache, seat, method),
      (error: unknown) => ({ failed: true, error }),
    );
  }

  /** `attempt`, giving the value or throwing. */
  load(cache: Cache, seat: Seat, method: () => unknown): Promise<unknown> {
    return this.attempt(cache, seat, method).then(unwrap);
  }

  private run(cache: Cache, seat: Seat, method: () => unknown): Promise<Result> {
    const { clock, loads, monitor } = this;
    const { name, counters, limit } = cache;
    const startedAt = clock.now();
    counters.loads++;
    seat.loading++;
    return new Promise((resolve) => {
      let ended = false;
      const end = (result: Result): void => {
        if (ended) return;
        ended = true;
        timeout.cancel();
        loads.exit();
        seat.loading--;
        const { failed } = result;
        if (failed) counters.failedLoads++;
        monitor.emit({ type: 'load', cache: name, durationMs: clock.now() - startedAt, failed });
        resolve(result);
      };
      const fail = (error: unknown): void => end({ failed: true, error });
      const { timeoutMs } = limit.settings;
      const timeout = clock.background(timeoutMs, () =>
        fail(new LoadTimeoutError(name, timeoutMs)),
      );
      try {
        loads
          .enter(seat, () => monitor.trace('load', name, () => Promise.resolve(method())))
          .then((value) => end({ failed: false, value }), fail);
      } catch (error) {
        fail(error);
      }
    });
  }

  private async awaitTurn(cache: Cache, rate: number): Promise<void> {
    // Without the store there is no fleet to count, and the other limits still hold.
    const waitMs = await this.rates
      .reserve(cache.id, rate, cache.limit.settings.waitMs)
      .catch(() => 0);
    if (waitMs === undefined) {
      cache.counters.overloaded++;
      throw new OriginOverloadedError(cache.name, 'rate');
    }
    if (waitMs > 0) await sleep(this.clock, waitMs);
  }
}
