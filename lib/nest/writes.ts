import type { TypeRegistry } from '../codec/value.js';
import type { Engine } from '../engine/engine.js';
import { tagGuards } from '../engine/read/call.js';
import type { Reader } from '../engine/read/reader.js';
import type { WritePolicy } from '../engine/settings.js';
import { putOf, type PutVersion } from '../engine/write/put.js';
import { cacheTarget, keyTarget, MAX_TARGETS, type Target } from '../engine/write/target.js';
import type { Plan, Put } from '../engine/write/write-path.js';
import type { LockTerms } from '../lock/lock-taker.js';
import type { Locker } from '../lock/locker.js';
import type { ReloadQueue } from '../queue/reload-queue.js';
import { ROOT_GUARD } from '../store/address.js';
import type { InvalidationSettings } from './options/method.schema.js';
import type { ModuleSettings } from './options/module.schema.js';

/** The most keys that one write can lock. */
export const MAX_LOCKED_KEYS = 1000;

const DEFAULT_LOCK = { waitMs: 10_000, leaseMs: 10_000 };

/** What a write's callbacks are called with. */
export interface Caller {
  self: unknown;
  args: readonly unknown[];
}

/** The outcome of a write. */
export type Written = Promise<{ value: unknown; stored: boolean }>;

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
    const reloads = new Set<string>();
    const noting = (spec: InvalidationSettings, targets: Target[]): Target[] => {
      for (const target of targets) if (this.wantsReload(spec, target)) reloads.add(target.guard);
      return targets;
    };
    const targets = specs.flatMap((spec) => noting(spec, this.targetsOf(spec, caller)));
    const scope = specs.some((spec) => this.isQueued(spec)) ? this.settings.scope?.() : undefined;
    const plan: Plan = {
      targets,
      put,
      policy: this.policyOf(specs),
      afterwards: (all) =>
        this.queue.add(
          all.filter(({ guard }) => reloads.has(guard)),
          scope as string | undefined,
        ),
    };
    const late = specs.filter(({ resultKey, resultTags }) => resultKey ?? resultTags);
    if (late.length > 0) {
      plan.late = {
        targetsOf: (value) =>
          late.flatMap((spec) => noting(spec, this.lateTargetsOf(spec, value, caller))),
        // A tag can be on entries of any cache.
        otherwise: late.map(({ name, resultTags }) =>
          resultTags || !name ? ROOT_GUARD : cacheTarget(name).guard,
        ),
      };
    }
    const write = (): Written => this.engine.writes.write(plan, method);
    const lock = specs.find((spec) => spec.lock)?.lock;
    return lock
      ? this.locker.runAll(
          resourcesOf(targets, plan),
          this.lockTerms(lock === true ? {} : lock),
          write,
        )
      : write();
  }

  /** Runs `method` as a write to one key, and offers its result as that key's plain entry. */
  put(
    reader: Reader,
    key: unknown,
    version: PutVersion,
    spec: InvalidationSettings,
    method: () => unknown,
  ): Written {
    const { name } = reader.cache;
    const call =
      key === undefined || reader.isBypassed() ? undefined : reader.callOf(reader.plain(key));
    const put =
      call?.guard === undefined ? undefined : putOf(this.engine, call, call.guard, version);
    return this.invalidate(
      [{ ...spec, name, keys: [key], key: undefined, tags: undefined }],
      NO_CALLER,
      method,
      put,
    );
  }

  /** Invalidates every entry under the prefix. */
  async clear(): Promise<void> {
    await this.engine.writes.write(
      { targets: [{ guard: ROOT_GUARD }], policy: this.policyOf([]) },
      () => undefined,
    );
  }

  /** The terms of a lock, with the module's defaults. */
  lockTerms({
    wait,
    lease,
    signal,
  }: {
    wait?: number;
    lease?: number;
    signal?: AbortSignal;
  }): LockTerms {
    const { lock } = this.settings;
    return {
      waitMs: wait ?? lock.wait ?? DEFAULT_LOCK.waitMs,
      leaseMs: lease ?? lock.lease ?? DEFAULT_LOCK.leaseMs,
      signal,
    };
  }

  private targetsOf(spec: InvalidationSettings, { self, args }: Caller): Target[] {
    const given = (option: unknown): unknown =>
      typeof option === 'function' ? Reflect.apply(option, self, args) : option;
    const keys = spec.keys === undefined ? [] : listOf(given(spec.keys));
    return [
      ...this.keyTargets(spec, spec.key === undefined ? keys : [given(spec.key), ...keys]),
      ...(spec.all && spec.name ? [cacheTarget(spec.name)] : []),
      ...(spec.tags === undefined ? [] : tagTargets(given(spec.tags))),
    ];
  }

  private lateTargetsOf(
    spec: InvalidationSettings,
    value: unknown,
    { self, args }: Caller,
  ): Target[] {
    const { resultKey, resultTags } = spec;
    return [
      ...this.keyTargets(spec, resultKey ? [resultKey.call(self, value, ...args)] : []),
      ...(resultTags ? tagTargets(resultTags.call(self, value, ...args)) : []),
    ];
  }

  private keyTargets(
    { name = '', forgetVersion }: InvalidationSettings,
    keys: unknown[],
  ): Target[] {
    return keys.map((key) => ({ ...keyTarget(name, key, this.types), forgetVersion }));
  }

  /** Of several targets' options, the safest counts. */
  private policyOf(specs: readonly InvalidationSettings[]): WritePolicy {
    const all = <Option extends 'whenUnavailable' | 'consistency' | 'settle'>(
      option: Option,
    ): InvalidationSettings[Option][] => {
      const values = specs.map((spec) => spec[option]).filter((value) => value !== undefined);
      return values.length > 0 ? values : [this.settings[option]];
    };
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

  private wantsReload(spec: InvalidationSettings, { key }: Target): boolean {
    if (!key || !this.isQueued(spec)) return false;
    if (spec.reload !== 'if-hot') return true;
    const cache = this.engine.caches.get(key.name);
    return !!cache && this.engine.popularity.hottest(cache).some((hot) => hot.key === key.id);
  }
}

/** For options that hold values rather than callbacks. */
export const NO_CALLER: Caller = { self: undefined, args: [] };

/** The lock of a key. `@Locked`, `@Invalidate` and `withLock('name:key')` agree on it. */
export function resourceOf(name: string, id: string): string {
  return `${name}:${id}`;
}

/** A write locks its keys. One that names none locks its tags and caches. */
function resourcesOf(targets: readonly Target[], { late }: Plan): string[] {
  const keys = targets.flatMap(({ key }) => (key ? [resourceOf(key.name, key.id)] : []));
  const resources =
    keys.length > 0 ? keys : [...targets.map(({ guard }) => guard), ...(late?.otherwise ?? [])];
  if (resources.length > MAX_LOCKED_KEYS) {
    throw new RangeError(
      `A write can lock ${MAX_LOCKED_KEYS} keys, and this one names ${resources.length}`,
    );
  }
  return resources;
}

function tagTargets(tags: unknown): Target[] {
  return tagGuards(tags, MAX_TARGETS).map((guard) => ({ guard }));
}

function listOf(keys: unknown): unknown[] {
  if (Array.isArray(keys) || keys instanceof Set) return [...(keys as Iterable<unknown>)];
  throw new TypeError(`\`keys\` must return an array; got ${keys === null ? 'null' : typeof keys}`);
}
