import { sleep } from '../../../lib/clock.js';
import type { Process } from './process.js';
import type { World } from './world.js';

/** What the readers cache. */
export interface Row {
  id: number;
  version: number;
}

/** A failure that the simulation injected. */
export class QueryError extends Error {}

/** One instance's connection to the database. */
export class Database {
  constructor(
    private readonly world: World,
    private readonly process: Process,
  ) {}

  /** The rows that exist, as they were at one moment of the query. */
  select(ids: readonly number[]): Promise<Row[]> {
    const { rows } = this.world;
    return this.query(() =>
      ids.map((id) => ({ id, version: rows[id] ?? 0 })).filter(({ version }) => version > 0),
    );
  }

  async update(id: number, onCommit: (row: Row) => void): Promise<Row> {
    const { rows, dice, scenario } = this.world;
    await sleep(this.process, dice.between(0, scenario.workMs));
    return this.query(() => {
      const row = { id, version: (rows[id] = (rows[id] ?? 0) + 1) };
      onCommit(row);
      return row;
    });
  }

  /** It takes effect also if the instance has stalled or died meanwhile, and also if it fails. */
  private async query<T>(effect: () => T): Promise<T> {
    const { clock, dice, scenario, stormy } = this.world;
    await sleep(clock, dice.delay(scenario.queryMs));
    const result = effect();
    await sleep(this.process, dice.delay(scenario.queryMs));
    if (stormy && dice.chance(scenario.failingQueries)) throw new QueryError();
    return result;
  }
}
