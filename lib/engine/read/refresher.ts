import type { EntryRecord } from '../../codec/record.js';
import type { Background, Context } from '../background.js';
import { AGING_SHARE } from '../local/local-entry.js';
import type { Popularity } from '../local/popularity.js';
import type { Monitor } from '../monitor.js';
import type { Answer } from './answer.js';
import type { Call } from './call.js';

/** What the refresher works with. */
export interface RefresherParts {
  background: Background;
  popularity: Popularity;
  monitor: Monitor;
  refresh(call: Call, newerThan: number): Promise<Answer>;
}

/** Renews entries while no caller waits. */
export class Refresher {
  private readonly running = new Set<string>();

  constructor(private readonly parts: RefresherParts) {}

  /** Refreshes a hot entry that is near the end of its life. */
  aheadIfAging(call: Call, { storedAt, freshUntil }: EntryRecord, now: number): void {
    if (now - storedAt >= AGING_SHARE * (freshUntil - storedAt)) this.aheadIfHot(call, storedAt);
  }

  aheadIfHot(call: Call, storedAt: number): void {
    if (call.definition.refreshAhead && this.parts.popularity.isHot(call))
      this.start(call, storedAt);
  }

  /** Starts a refresh, unless one of that entry is running. */
  start(call: Call, newerThan: number): void {
    const { entry } = call;
    if (this.running.has(entry)) return;
    this.running.add(entry);
    void this.parts.background.start(
      () => this.run(call, newerThan).finally(() => this.running.delete(entry)),
      this.contextOf(call),
    );
  }

  /** The context for background work on behalf of the present caller: its scope, and no more. */
  contextOf({ address, definition }: Call): Context {
    const { background } = this.parts;
    return (
      background.contextOf(address.scope as string | undefined) ??
      background.contextReadBy(() => definition.scope?.())
    );
  }

  /** Refreshes in the present context and reports a failure. Gives `undefined` if it cannot. */
  async run(call: Call, newerThan: number): Promise<Answer | undefined> {
    const cache = call.cache.name;
    const report = (source: 'refresh' | 'scope', message: string, error?: unknown): void => {
      this.parts.monitor.emit({ type: 'problem', source, cache, message, error });
    };
    try {
      if (!call.isUnchanged()) {
        if (call.address.scope === undefined) return undefined;
        report('scope', `"${cache}" cannot be refreshed outside its caller; set \`enterScope\``);
        return undefined;
      }
      const answer = await this.parts.refresh(call.again(), newerThan);
      if (answer.result?.failed && !answer.snapshot) throw answer.result.error;
      return answer;
    } catch (error) {
      report('refresh', `A background refresh of "${cache}" failed`, error);
      return undefined;
    }
  }
}
