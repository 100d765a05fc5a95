import type { CachingModuleOptions } from '../../lib/index.js';
import { Fleet, Gate, type Instance } from '../support/engine/index.js';

/** The default leases. */
export const LEASE_MS = 1000;
export const FILL_MS = 3000;
export const FENCE_MS = 10_000;

/** A table whose rows are a version each, which is 1 until it is written. */
export class Table {
  loads = 0;
  private readonly versions = new Map<number, number>();
  private readonly gates: Gate[] = [];

  /** The next load reads its row, and then waits at the gate. */
  holdLoad(): Gate {
    const gate = new Gate();
    this.gates.push(gate);
    return gate;
  }

  readonly find = async (id: number, _variant?: string): Promise<number> => {
    this.loads++;
    const version = this.versions.get(id) ?? 1;
    await this.gates.shift()?.pass();
    return version;
  };

  /** Commits, and then waits at `gate`. */
  readonly update = async (id: number, gate?: Gate): Promise<number> => {
    const version = (this.versions.get(id) ?? 1) + 1;
    this.versions.set(id, version);
    await gate?.pass();
    return version;
  };
}

function withMethods(instance: Instance, table: Table, reader: object) {
  return Object.assign(instance, {
    find: instance.cached('row', table.find, reader),
    update: instance.writer('Invalidate', { name: 'row', key: (id: number) => id }, table.update),
  });
}

/** Two instances, `a` and `b`, that cache one table as `row`. */
export async function shop(options: CachingModuleOptions = {}, reader: object = {}) {
  const fleet = new Fleet(options);
  const table = new Table();
  const join = async (own?: CachingModuleOptions) =>
    withMethods(await fleet.start(own), table, reader);
  return { fleet, clock: fleet.clock, table, join, a: await join(), b: await join() };
}
