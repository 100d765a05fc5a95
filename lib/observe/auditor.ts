import { isDeepStrictEqual } from 'node:util';
import type { Engine } from '../engine/engine.js';
import type { Call } from '../engine/read/call.js';
import { Snapshot } from '../engine/snapshot.js';
import type { Watch } from '../engine/watches.js';
import { keyText } from './key-text.js';
import { readReports } from './report.js';

/** The most audits that one instance runs at a time. Further samples are dropped. */
export const MAX_AUDITS = 8;

/** Compares sampled hits with the origin, to find the writes that nobody invalidates for. */
export class Auditor {
  private readonly running = new Set<string>();
  private readonly exempted = new Set<string>();
  private stopped = false;

  constructor(private readonly engine: Engine) {
    engine.onSample = (call, served) => this.sample(call, served);
  }

  /** Leaves out a cache whose method cannot be called once its caller has gone. */
  exempt(cache: string): void {
    this.exempted.add(cache);
  }

  stop(): void {
    this.stopped = true;
  }

  private sample(call: Call, served: Snapshot): void {
    const { running } = this;
    const { cache, definition, entry } = call;
    if (running.size >= MAX_AUDITS || running.has(entry) || this.exempted.has(cache.name)) return;
    // An argument that `vary` leaves out may be a transaction, which will have ended.
    if (definition.vary && definition.refreshAhead !== 'background') return;
    const { background, refresher, watches } = this.engine;
    const watch = watches.watch(call.guards);
    running.add(entry);
    void background
      .start(() => this.audit(call.again(), served, watch), refresher.contextOf(call))
      .then(() => {
        watch.release();
        running.delete(entry);
      });
  }

  private async audit(call: Call, served: Snapshot, watch: Watch): Promise<void> {
    const current = await this.load(call);
    if (!current) return;
    const stale = !isSame(served, current);
    if (stale && !(await this.isBeyondDoubt(call, served, current, watch))) return;
    const { counters, name } = call.cache;
    counters.audits++;
    if (stale) counters.failedAudits++;
    this.engine.monitor.emit({ type: 'audit', cache: name, key: keyText(call.id), stale });
  }

  /**
   * A difference proves nothing if an invalidation is on its way, or if the method never gives the
   * same result twice. So it must outlast the one, and be there again on a second load.
   */
  private async isBeyondDoubt(
    call: Call,
    served: Snapshot,
    current: Snapshot,
    watch: Watch,
  ): Promise<boolean> {
    const { clock, settings, reads } = this.engine;
    const graceMs = settings.membershipMs + (await this.cdcLagMs());
    await new Promise<void>((resolve) => clock.background(graceMs, resolve));
    const again = watch.intact ? await this.load(call) : undefined;
    if (!again || !isSame(current, again)) return false;
    const stored = (await reads.peek(call))?.snapshot;
    return stored !== undefined && isSame(served, stored) && watch.intact;
  }

  /** Only the instance that reads the changes knows how far behind they are. */
  private async cdcLagMs(): Promise<number> {
    const { monitor, store } = this.engine;
    const reported = (await readReports(store)).map(({ state }) => state.cdcLagMs ?? 0);
    return Math.max(monitor.readGauge('cdcLagMs') ?? 0, ...reported);
  }

  /** Gives `undefined` if the load failed, or would have had to queue with real ones. */
  private async load(call: Call): Promise<Snapshot | undefined> {
    const { cache, seat } = call;
    if (this.stopped || !cache.limit.hasRoom(false) || !call.isUnchanged()) return undefined;
    try {
      await seat.take();
      const { encoded } = await this.engine.loader.load(call);
      return encoded && new Snapshot(cache.codec, encoded.payload, encoded.kind);
    } finally {
      seat.leave();
    }
  }
}

/** The ways of saying that a thing does not exist are all one answer. */
function isSame(a: Snapshot, b: Snapshot): boolean {
  if (a.kind !== 'value' || b.kind !== 'value') return a.kind !== 'value' && b.kind !== 'value';
  return isDeepStrictEqual(a.take(false), b.take(false));
}
