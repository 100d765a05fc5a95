import { hostname } from 'node:os';
import { every, type Timer } from '../clock.js';
import { bestEffort } from '../engine/best-effort.js';
import type { Engine } from '../engine/engine.js';
import { REPORTS_TOPIC } from '../store/telemetry.js';
import { History } from './history.js';
import { encodeReport } from './report.js';
import type { Statistics } from './statistics.js';
import { readsOf, sumTallies } from './stats.js';

/** The most caches that a report lists by name: the busiest. Its total covers all. */
export const MAX_REPORTED_CACHES = 200;

/** However many watch, an instance answers them at most once in this time. */
const ANSWER_GAP_MS = 250;

const REPORT_EVERY_MS = 5000;
const REPORT_LIFE_MS = 3 * REPORT_EVERY_MS;

/** Leaves this instance's figures in the store: a short report as a sign of life, a full one when asked. */
export class Reporter {
  private readonly history: History;
  private timers: Timer[] = [];
  private step: Timer | undefined;
  private answer: Timer | undefined;
  private answeredAt = -Infinity;

  constructor(
    private readonly engine: Engine,
    private readonly statistics: Statistics,
    private readonly settleMs: number,
  ) {
    this.history = new History(engine);
  }

  start(): void {
    const { clock, wakeups } = this.engine;
    if (this.timers.length > 0) return;
    this.timers = [
      every(clock, REPORT_EVERY_MS, () => void this.send()),
      wakeups.on(REPORTS_TOPIC, () => this.answerSoon()),
    ];
    this.awaitStep();
    void this.write();
  }

  async stop(): Promise<void> {
    const { store, membership } = this.engine;
    if (this.timers.length === 0) return;
    for (const timer of [...this.timers.splice(0), this.step, this.answer]) timer?.cancel();
    if (store.available) await bestEffort(store.telemetry.report(membership.instance, '', 0));
  }

  private awaitStep(): void {
    this.step = this.engine.clock.background(this.history.dueInMs, () => {
      this.history.closeStep();
      this.awaitStep();
    });
  }

  private answerSoon(): void {
    const { clock } = this.engine;
    const waitMs = Math.max(this.answeredAt + ANSWER_GAP_MS - clock.now(), 0);
    this.answer ??= clock.background(waitMs, () => {
      this.answer = undefined;
      this.answeredAt = clock.now();
      void this.send();
    });
  }

  private async send(): Promise<void> {
    await this.statistics.lookAtQueues();
    await this.write();
  }

  private async write(): Promise<void> {
    const { store, clock, membership, settings } = this.engine;
    if (this.timers.length === 0) return;
    const tallies = [...this.statistics.tallies()];
    const detailed = clock.now() - this.answeredAt < REPORT_LIFE_MS;
    const busiest = detailed
      ? tallies.toSorted(([, a], [, b]) => readsOf(b.counts) - readsOf(a.counts))
      : [];
    const text = encodeReport({
      ...{ at: store.now(), detailed, host: hostname(), pid: process.pid },
      settings: { settleMs: this.settleMs, membershipMs: settings.membershipMs },
      state: this.statistics.state(),
      total: { ...sumTallies(tallies.map(([, tally]) => tally)), hotKeys: [] },
      caches: busiest.slice(0, MAX_REPORTED_CACHES),
      steps: detailed ? this.history.steps : [],
    });
    await bestEffort(store.telemetry.report(membership.instance, text, REPORT_LIFE_MS));
  }
}
