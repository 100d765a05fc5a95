import type { TypeRegistry } from '../codec/value.js';
import type { Engine } from '../engine/engine.js';
import type { Reader } from '../engine/read/reader.js';
import type { WritePolicy } from '../engine/settings.js';
import { putOf, type PutVersion } from '../engine/write/put.js';
import type { Target } from '../engine/write/target.js';
import type { Plan, Put } from '../engine/write/write-path.js';
import type { LockTerms } from '../lock/lock-taker.js';
import type { Locker } from '../lock/locker.js';
import { plainCall } from '../queue/plain-call.js';
import type { ReloadQueue } from '../queue/reload-queue.js';
import { ROOT_GUARD } from '../store/address.js';
import type { InvalidationSettings } from './options/method.schema.js';
import type { ModuleSettings } from './options/module.schema.js';
import { type Caller, WriteTargets } from './write-targets.js';

/** The most keys that one write can lock. */
export const MAX_LOCKED_KEYS = 1000;

/** For options that hold values rather than callbacks. */
export const NO_CALLER: Caller = { self: undefined, args: [] };

const DEFAULT_LOCK = { waitMs: 10_000, leaseMs: 10_000 };

/** The outcome of a write. */
export type Written = Promise<{ value: unknown; stored: boolean }>;

/** The options of a lock, validated. */
interface LockSettings {
  wait?: number;
  lease?: number;
  signal?: AbortSignal;
}

/** Turns the options of a write into a plan for the engine, with its lock and its queued reloads. */
export class Writes {
  constructor(
    private readonly engine: Engine,
    private readonly settings: ModuleSettings,
    private readonly types: TypeRegistry,
    private readonly locker: Locker,
    private readonly queue: ReloadQueue,
  ) {}

  /** Runs `method` as a write to `specs`. */
  async invalidate(
    specs: readonly InvalidationSettings[],
    caller: Caller,
    method: () => unknown,
    put?: Put,
  ): Written {
    const parts = specs.map((spec) => new WriteTargets(spec, caller, this.types));
    const plan = { ...this.planOf(parts), put };
    return this.locking(parts, () => this.engine.writes.write(plan, method));
  }

  /** Runs `method` as a write to one key, and offers its result as that key's plain entry. */
  put(
    reader: Reader,
    key: unknown,
    version: PutVersion,
    spec: InvalidationSettings,
    method: () => unknown,
  ): Written {
    const target = {
      ...spec,
      name: reader.cache.name,
      keys: [key],
      key: undefined,
      tags: undefined,
    };
    return this.invalidate([target], NO_CALLER, method, this.putOf(reader, key, version));
  }

  /** Invalidates every entry under the prefix. */
  async clear(): Promise<void> {
    const plan = { targets: [{ guard: ROOT_GUARD }], policy: this.policyOf([{}]) };
    await this.engine.writes.write(plan, () => undefined);
  }

  /** The terms of a lock, with the module's defaults. */
  lockTerms({ wait, lease, signal }: LockSettings): LockTerms {
    const { lock } = this.settings;
    return {
      waitMs: wait ?? lock.wait ?? DEFAULT_LOCK.waitMs,
      leaseMs: Math.ceil(lease ?? lock.lease ?? DEFAULT_LOCK.leaseMs),
      signal,
    };
  }

  private planOf(parts: readonly WriteTargets[]): Plan {
    const reloads = new Map<string, Target>();
    const noting = ({ spec }: WriteTargets, targets: Target[]): Target[] => {
      for (const target of this.toReload(spec, targets)) reloads.set(target.guard, target);
      return targets;
    };
    const plan: Plan = {
      targets: parts.flatMap((part) => noting(part, part.known)),
      policy: this.policyOf(parts.map(({ spec }) => spec)),
    };
    const otherwise = parts.flatMap(({ lateGuard }) => lateGuard ?? []);
    if (otherwise.length > 0) {
      plan.late = {
        targetsOf: (result) => parts.flatMap((part) => noting(part, part.late(result))),
        otherwise,
      };
    }
    if (parts.some(({ spec }) => this.isQueued(spec))) {
      const scope = this.settings.scope?.() as string | undefined;
      plan.afterwards = () => this.queue.add([...reloads.values()], scope);
    }
    return plan;
  }

  private locking(parts: readonly WriteTargets[], write: () => Written): Written {
    const locked = parts.filter(({ spec }) => spec.lock);
    if (locked.length === 0) return write();
    const resources = locked.flatMap((part) => part.resources);
    if (resources.length > MAX_LOCKED_KEYS) {
      throw new RangeError(
        `A write can lock ${MAX_LOCKED_KEYS} keys, and this one names ${resources.length}`,
      );
    }
    const given = locked.map(({ spec }) => spec.lock).find((lock) => typeof lock === 'object');
    return this.locker.runAll(resources, this.lockTerms(given ?? {}), write);
  }

  /** Gives `undefined` where the key has no plain entry, so that the put only invalidates. */
  private putOf(reader: Reader, key: unknown, version: PutVersion): Put | undefined {
    const call = plainCall(reader, key, this.engine.monitor);
    return call?.guard === undefined ? undefined : putOf(this.engine, call, call.guard, version);
  }

  /** Of several targets' options, the safest counts. */
  private policyOf(specs: readonly InvalidationSettings[]): WritePolicy {
    const all = <Option extends 'whenUnavailable' | 'consistency' | 'settle'>(
      option: Option,
    ): InvalidationSettings[Option][] => specs.map((spec) => spec[option] ?? this.settings[option]);
    return {
      whenUnavailable: all('whenUnavailable').every((each) => each === 'proceed')
        ? 'proceed'
        : 'reject',
      consistency: all('consistency').every((each) => each === 'eventual') ? 'eventual' : 'strong',
      settleMs: all('settle').reduce<number>((longest, ms = 0) => Math.max(longest, ms), 0),
    };
  }

  private isQueued({ strategy = this.settings.strategy, reload }: InvalidationSettings): boolean {
    return this.settings.mode !== 'off' && (strategy === 'queued' || reload !== undefined);
  }

  private toReload(spec: InvalidationSettings, targets: readonly Target[]): readonly Target[] {
    if (spec.name === undefined || !this.isQueued(spec)) return [];
    if (spec.reload !== 'if-hot') return targets;
    const { caches, local, popularity } = this.engine;
    const cache = caches.get(spec.name);
    local?.countHits();
    const hot = new Set(cache ? popularity.hottest(cache).map(({ key }) => key) : []);
    return targets.filter(({ key }) => key && hot.has(key.id));
  }
}
