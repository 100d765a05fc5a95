import { MemoryStore } from '../../../lib/store/memory/memory-store.js';
import { ManualClock } from '../../support/engine/index.js';
import { Checker } from '../checker.js';
import type { App } from './app.js';
import { Dice } from './dice.js';
import { type Scenario, scenarioOf, type Theme, themeOf } from './scenario.js';

/** Is told of each step of a run. */
export type Trace = (who: string, what: string, detail?: unknown) => void;

/** A change to the engine or the store that takes one rule of the protocol away. */
export interface Sabotage {
  /** The seeds that are likeliest to show it. Left out: those that have no theme. */
  theme?: Theme;
  /** Runs on each instance before it starts. */
  app?(app: App, world: World): void;
  /** The kinds of record that a failover takes over from the old primary's past. */
  survivors?: readonly string[];
}

/** All that the instances of one run share. */
export class World {
  readonly clock = new ManualClock();
  readonly store = new MemoryStore(this.clock);
  readonly checker = new Checker();
  readonly dice: Dice;
  readonly scenario: Scenario;
  /** The database: the version of each row, where 0 is a row that does not exist yet. */
  readonly rows: number[];
  /** The instances that are running. */
  readonly apps = new Set<App>();
  /** Whatever went wrong, other than stale reads. */
  readonly problems: string[] = [];
  /** Commands that are still on their way, though their sender has given up or has its reply. */
  readonly strays = new Set<() => void>();
  /** Faults happen only while this is true. */
  stormy = true;
  /** When the store last lost records of a kind that protects a write under way. */
  lastLoss = -Infinity;

  constructor(
    seed: number,
    readonly sabotage: Sabotage,
    readonly trace: Trace | undefined,
  ) {
    this.dice = new Dice(seed);
    this.scenario = scenarioOf(this.dice, themeOf(seed));
    const absent = this.scenario.bloom ? 0.8 : 0.2;
    this.rows = this.scenario.ids.map(() => (this.dice.chance(absent) ? 0 : 1));
  }
}
