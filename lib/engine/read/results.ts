import { encodeRecord, type EntryRecord, type ResultKind } from '../../codec/record.js';
import { UncacheableValueError } from '../../codec/value.js';
import { encodeVersion } from '../../codec/version.js';
import type { Monitor } from '../monitor.js';
import type { EngineSettings } from '../settings.js';
import type { Result } from './answer.js';
import type { Call } from './call.js';

/** A result in the form in which it is shared and stored. */
export interface Encoded {
  payload: Buffer;
  kind: ResultKind;
}

/** On what terms a result is stored. */
export interface Terms {
  ttlMs: number;
  version: string | undefined;
}

/** Decides whether, how and for how long results are stored. */
export class Results {
  constructor(
    private readonly settings: EngineSettings,
    private readonly monitor: Monitor,
    private readonly storeTime: () => number,
  ) {}

  /** Gives `undefined` for a failure, and for a value that would not come back as it is. */
  encode({ cache, invocation }: Call, result: Result): Encoded | undefined {
    const { failed } = result;
    if (failed && (invocation.batch || !this.settings.meansAbsent(result.error))) return undefined;
    const value = failed ? result.error : result.value;
    let kind: ResultKind = failed ? 'thrown' : 'value';
    if (value === null || value === undefined) kind = invocation.batch ? 'gap' : 'nothing';
    try {
      return { payload: cache.codec.encode(value), kind };
    } catch (error) {
      cache.counters.uncacheable++;
      const message = error instanceof UncacheableValueError ? error.message : String(error);
      this.monitor.emit({ type: 'uncacheable', cache: cache.name, message });
      return undefined;
    }
  }

  /** Gives `undefined` if the result is not to be stored. */
  terms(call: Call, result: Result): Terms | undefined {
    const { definition, invocation, policy } = call;
    const value = result.failed ? undefined : result.value;
    const absent = value === null || value === undefined;
    try {
      if (absent) return this.absentTerms(call, result);
      if (definition.unless?.(value, invocation)) return undefined;
      return {
        ttlMs: definition.ttl?.(value, invocation) ?? policy.ttlMs,
        version: definition.version && encodeVersion(definition.version(value, invocation)),
      };
    } catch (error) {
      // The load itself succeeded, so its caller gets the value.
      const message = `A result of "${call.cache.name}" was not cached: a callback failed`;
      const cache = call.cache.name;
      this.monitor.emit({ type: 'problem', source: 'callback', cache, message, error });
      return undefined;
    }
  }

  /** The record of a result that is stored now. */
  record(
    call: Call,
    encoded: Encoded,
    { ttlMs }: Terms,
    stamp: string,
  ): { record: EntryRecord; bytes: Buffer; lifeMs: number } {
    const freshMs = Math.ceil(ttlMs * (1 - call.policy.jitter * Math.random()));
    const storedAt = this.storeTime();
    const { payload, kind } = encoded;
    const freshUntil = storedAt + freshMs;
    const record = { storedAt, freshUntil, kind, tags: call.tags, stamp, payload };
    const lifeMs = kind === 'value' ? call.recordLife(freshMs) : freshMs;
    return { record, bytes: encodeRecord(record), lifeMs };
  }

  /** `unless` may keep an empty result out, but need not expect one. */
  private absentTerms({ definition, invocation, policy }: Call, result: Result): Terms | undefined {
    try {
      if (!result.failed && definition.unless?.(result.value, invocation)) return undefined;
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
    }
    return { ttlMs: policy.absentTtlMs, version: undefined };
  }
}
