import { sleep } from '../../../lib/clock.js';
import { CacheUnavailableError, OriginOverloadedError } from '../../../lib/errors.js';
import type { App } from './app.js';
import { QueryError, type Row } from './database.js';
import { LEASES, type ReadKind, type WriteKind } from './scenario.js';
import type { World } from './world.js';

/** By this time after a commit, every member has heard of the write or has lost its lease. */
const HEARD_MS = LEASES.membership + 10;

/** Calls one instance, and tells the checker what the promise lets it expect. */
export class Client {
  /** Commits that must be seen once the faults are over, though their writer has died. */
  readonly orphans: Row[] = [];

  constructor(
    private readonly world: World,
    private readonly app: App,
  ) {}

  async read(kind: ReadKind, id: number): Promise<void> {
    const { clock, checker, trace } = this.world;
    const startedAt = clock.now();
    const note = `${kind} on ${this.app.name}`;
    trace?.(this.app.name, `READ ${kind}`, id);
    const seen = await this.attempt(this.app.reads[kind](id));
    trace?.(this.app.name, `READ ${kind} of ${startedAt.toFixed(2)} gives`, seen);
    for (const [id, version] of seen ?? []) {
      checker.read({ key: kind === 'page' ? `page ${id}` : id, version, startedAt, note });
    }
  }

  async write(kind: WriteKind, id: number): Promise<void> {
    const { clock, trace } = this.world;
    const { app } = this;
    const startedAt = clock.now();
    let row: Row | undefined;
    const update = () =>
      app.database.update(id, (committed) => {
        row = committed;
        trace?.(app.name, 'COMMIT', row);
        clock.after(HEARD_MS, () => this.expectEvenIfDead(kind, committed, startedAt));
      });
    trace?.(app.name, `WRITE ${kind}`, id);
    const fencesFirst = kind !== 'set' && kind !== 'clear';
    const outcome = await this.attempt(app.writes[kind](id, update).then((value) => value ?? true));
    trace?.(app.name, `WRITE ${kind} ends`, [row, outcome]);
    // A method that fails after its commit has written all the same.
    if (!row || !(outcome || fencesFirst)) return;

    // The limit: with no fence standing, a write that cannot reach the store counts once it has.
    if (!fencesFirst || kind === 'resultKey' || !this.fenceHeldSince(startedAt, LEASES.fence)) {
      while (app.instance.runtime.engine.compensation.size > 0 && !app.crashed) {
        await sleep(app.process, 5);
      }
    }
    if (!app.crashed) this.expect(kind, row);
  }

  async warm(): Promise<void> {
    this.world.trace?.(this.app.name, 'WARM');
    await this.attempt(this.app.warm(), /writes may have been missed/);
  }

  /** A writer that dies leaves no stale entry, provided its commit landed while its fence stood. */
  private expectEvenIfDead(kind: WriteKind, row: Row, startedAt: number): void {
    if (kind === 'set' || kind === 'clear') return;
    if (kind === 'resultKey') {
      if (this.fenceHeldSince(startedAt, LEASES.fence / 2)) this.orphans.push(row);
    } else if (this.fenceHeldSince(startedAt, LEASES.fence)) {
      this.expect(kind, row);
    }
  }

  private fenceHeldSince(time: number, leaseMs: number): boolean {
    const { clock, lastLoss } = this.world;
    return lastLoss < time && clock.now() - time < leaseMs;
  }

  private expect(kind: WriteKind, { id, version }: Row): void {
    const { checker, clock } = this.world;
    const returnedAt = clock.now();
    checker.write({ key: id, version, returnedAt });
    if (kind !== 'put' && kind !== 'set') checker.write({ key: `page ${id}`, version, returnedAt });
  }

  /** Gives `undefined` for a failure. One that no fault explains is a problem. */
  private async attempt<T>(call: Promise<T>, allowed?: RegExp): Promise<T | undefined> {
    try {
      return await call;
    } catch (error) {
      const expected = [QueryError, CacheUnavailableError, OriginOverloadedError];
      if (!expected.some((type) => error instanceof type) && !allowed?.test(String(error))) {
        this.world.problems.push((error as Error).stack ?? String(error));
      }
      return undefined;
    }
  }
}
