import type { TypeRegistry } from '../codec/value.js';
import { tagGuards } from '../engine/read/call.js';
import { cacheTarget, keyTarget, MAX_TARGETS, type Target } from '../engine/write/target.js';
import { resourceOf } from '../lock/resource.js';
import { ROOT_GUARD } from '../store/address.js';
import type { InvalidationSettings } from './options/method.schema.js';

/** What a write's callbacks are called with. */
export interface Caller {
  self: unknown;
  args: readonly unknown[];
}

/** What one target of a write's options names, for one call. */
export class WriteTargets {
  /** Those that are known before the method runs. */
  readonly known: Target[];
  private readonly tags: unknown;

  constructor(
    readonly spec: InvalidationSettings,
    private readonly caller: Caller,
    private readonly types: TypeRegistry,
  ) {
    const { name, key, keys, all, tags } = spec;
    this.tags = tags === undefined ? [] : this.given(tags);
    this.known = [
      ...(key === undefined ? [] : this.keyTargets([this.given(key)])),
      ...(keys === undefined ? [] : this.keyTargets(listOf(this.given(keys)))),
      ...(all && name ? [cacheTarget(name)] : []),
      ...tagTargets(this.tags),
    ];
  }

  /** The guard that covers whatever the result may name; `undefined` if it names nothing. */
  get lateGuard(): string | undefined {
    const { name, resultKey, resultTags } = this.spec;
    // A tag can be on entries of any cache.
    if (resultTags) return ROOT_GUARD;
    return resultKey && name ? cacheTarget(name).guard : undefined;
  }

  /** What `lock` locks: the keys, or the name where they cannot be listed, or else the tags. */
  get resources(): string[] {
    const { name, all, resultKey, resultTags } = this.spec;
    const keys = this.known.flatMap(({ key }) =>
      key ? [resourceOf(key.name, key.value, this.types)] : [],
    );
    if (name) return all || (resultKey && keys.length === 0) ? [name, ...keys] : keys;
    return [...[this.tags].flat().map(String), ...(resultTags ? [ROOT_GUARD] : [])];
  }

  /** Those that the method's result names. */
  late(result: unknown): Target[] {
    const { resultKey, resultTags } = this.spec;
    const { self, args } = this.caller;
    return [
      ...(resultKey ? this.keyTargets([resultKey.call(self, result, ...args)]) : []),
      ...(resultTags ? tagTargets(resultTags.call(self, result, ...args)) : []),
    ];
  }

  private given(option: unknown): unknown {
    const { self, args } = this.caller;
    return typeof option === 'function' ? Reflect.apply(option, self, args) : option;
  }

  private keyTargets(keys: unknown[]): Target[] {
    const { name = '', forgetVersion } = this.spec;
    return keys.map((key) => ({ ...keyTarget(name, key, this.types), forgetVersion }));
  }
}

function tagTargets(tags: unknown): Target[] {
  return tagGuards(tags, MAX_TARGETS).map((guard) => ({ guard }));
}

function listOf(keys: unknown): unknown[] {
  if (Array.isArray(keys) || keys instanceof Set) return [...(keys as Iterable<unknown>)];
  throw new TypeError(`\`keys\` must return an array; got ${keys === null ? 'null' : typeof keys}`);
}
