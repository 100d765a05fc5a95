import type { Engine } from '../engine/engine.js';
import { emptyHistogram, type Histogram, record } from './latency.js';
import { hitsOf, readsOf } from './stats.js';

/** The length of one step of the history. Steps start at its multiples, on the store's clock. */
export const STEP_MS = 2000;

/** How many steps are kept. */
export const STEPS = 60;

const NOTHING = { reads: 0, hits: 0, memoryHits: 0, loads: 0 };

/** The counts whose history is kept. */
export type Traffic = typeof NOTHING;

/** What an instance did in one step. */
export interface Step extends Traffic {
  /** The store's time at its start, in steps. */
  index: number;
  loadTime: Histogram;
}

/** The recent traffic of an instance, so that a chart is full from the moment it is opened. */
export class History {
  readonly steps: Step[] = [];
  private before = NOTHING;
  private loadTime = emptyHistogram();

  constructor(private readonly engine: Engine) {
    engine.monitor.events.subscribe((event) => {
      if (event.type === 'load') record(this.loadTime, event.durationMs);
    });
  }

  /** How long until `closeStep` is due. */
  get dueInMs(): number {
    const leftMs = STEP_MS - (this.engine.store.now() % STEP_MS);
    // A timer can ring a moment early, and must not close the same step again.
    return leftMs < STEP_MS / 20 ? leftMs + STEP_MS : leftMs;
  }

  /** Books what happened since the last call to the step that has just ended. */
  closeStep(): void {
    const { before, loadTime, engine } = this;
    const now = { ...NOTHING };
    for (const { counters } of engine.caches.values()) {
      now.reads += readsOf(counters);
      now.hits += hitsOf(counters);
      now.memoryHits += counters.memoryHits;
      now.loads += counters.loads;
    }
    this.steps.push({
      index: Math.round(engine.store.now() / STEP_MS) - 1,
      reads: now.reads - before.reads,
      hits: now.hits - before.hits,
      memoryHits: now.memoryHits - before.memoryHits,
      loads: now.loads - before.loads,
      loadTime,
    });
    if (this.steps.length > STEPS) this.steps.shift();
    this.before = now;
    this.loadTime = emptyHistogram();
  }
}
