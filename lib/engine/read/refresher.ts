import { signature } from '../../codec/key.js';
import type { Background, Context } from '../background.js';
import type { Popularity } from '../local/popularity.js';
import type { Monitor } from '../monitor.js';
import type { Answer } from './answer.js';
import type { Call } from './call.js';
import type { Batch } from './definition.js';
import type { Origin } from './origin.js';

/** What the refresher works with. */
export interface RefresherParts {
  background: Background;
  popularity: Popularity;
  monitor: Monitor;
  origin: Origin;
  refresh(call: Call, newerThan: number): Promise<Answer>;
}

/** A key of a batch, which can be refreshed together with the others. */
export interface RefreshableBatch extends Batch {
  /** The key's place in a batch that no caller waits for. It is to be parked in the end. */
  inBackground(): Batch;
}

/** Renews entries while their old value is still being served. */
export class Refresher {
  private readonly running = new Set<string>();

  constructor(private readonly parts: RefresherParts) {}

  /**
   * Renews an entry that is near the end of its life, if it is hot. Gives a promise if this caller
   * is to do that: only then does a method that reads its async context get the right one.
   */
  ahead(call: Call, hit: Answer): Promise<Answer> | undefined {
    const { popularity, origin } = this.parts;
    const { definition, cache, entry } = call;
    const { storedAt } = hit;
    if (!definition.refreshAhead || storedAt === undefined || !popularity.isHot(call)) return;
    if (definition.refreshAhead === 'background') {
      this.start(call, storedAt);
      return;
    }
    // A hit must not queue for the origin, nor hold up a load that others wait for.
    const isNested = (call.parent ?? origin.current) !== undefined;
    if (this.running.has(entry) || isNested || !cache.limit.hasRoom(false)) return;
    return this.inCaller(call, storedAt, hit);
  }

  /** Starts a refresh in the background, unless one of that entry is running. */
  start(call: Call, newerThan: number): void {
    const { entry } = call;
    if (this.running.has(entry)) return;
    const context = this.contextOf(call);
    this.running.add(entry);
    void this.parts.background.start(() =>
      this.run(call, newerThan, context).finally(() => this.running.delete(entry)),
    );
  }

  /** The context for background work on behalf of the present caller: its scope, and no more. */
  contextOf({ address, definition }: Call): Context {
    const { background } = this.parts;
    return (
      background.contextOf(address.scope as string | undefined, definition.enterScope) ??
      background.contextReadBy(() => definition.scope?.())
    );
  }

  /** Never rejects. `failed` may pass; `impossible` means that this call cannot be made again. */
  async run(
    call: Call,
    newerThan: number,
    context: Context,
  ): Promise<Answer | 'failed' | 'impossible'> {
    try {
      return await context(async () =>
        this.isRepeatable(call) ? this.repeat(call, newerThan) : 'impossible',
      );
    } catch (error) {
      this.report(call, 'refresh', `A background refresh of "${call.cache.name}" failed`, error);
      return 'failed';
    }
  }

  private async inCaller(call: Call, newerThan: number, hit: Answer): Promise<Answer> {
    this.running.add(call.entry);
    const answer = await this.parts.refresh(call, newerThan);
    this.running.delete(call.entry);
    if (answer.snapshot || answer.exclusive) return answer;
    if (answer.result?.failed) {
      this.report(call, 'refresh', `A refresh of "${call.cache.name}" failed`, answer.result.error);
    }
    return hit;
  }

  private async repeat(call: Call, newerThan: number): Promise<Answer> {
    const again = call.again();
    const batch = (call.invocation.batch as RefreshableBatch | undefined)?.inBackground();
    again.invocation.batch = batch;
    const answer = await this.parts.refresh(again, newerThan).finally(() => batch?.park());
    if (answer.result?.failed && !answer.snapshot) throw answer.result.error;
    return answer;
  }

  private isRepeatable(call: Call): boolean {
    const refusal = `"${call.cache.name}" cannot be refreshed outside its caller`;
    if (!call.isUnchanged()) {
      if (call.address.scope !== undefined) {
        this.report(call, 'scope', `${refusal}; set \`enterScope\``);
      }
      return false;
    }
    const { vary, types } = call.definition;
    const { args, inputs = args } = call.invocation;
    try {
      // What `vary` leaves out may be a request or a transaction. No key could hold one of those.
      if (vary) signature(inputs, types);
      return true;
    } catch (error) {
      this.report(call, 'refresh', `${refusal}, since an argument is not plain data`, error);
      return false;
    }
  }

  private report(call: Call, source: 'refresh' | 'scope', message: string, error?: unknown): void {
    this.parts.monitor.emit({ type: 'problem', source, cache: call.cache.name, message, error });
  }
}
