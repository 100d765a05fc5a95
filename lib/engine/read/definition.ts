import { listSignature } from '../../codec/key.js';
import type { ResultKind } from '../../codec/record.js';
import type { TypeRegistry } from '../../codec/value.js';
import type { ScopeEntry } from '../background.js';
import type { Cache } from '../cache.js';
import type { LocalEntry } from '../local/local-entry.js';
import type { Policy } from '../settings.js';
import type { Seat } from './origin-limit.js';

/** A method, before any decorator. */
export type Method = (...args: never[]) => unknown;

/** Loads several keys with one call of a method. */
export interface Batch {
  readonly seat: Seat;
  /** Resolves to this key's item, once the method has been called for all that are missing. */
  load(): Promise<unknown>;
  /** This key waits for someone else's load, so the batch should not wait for it. */
  park(): void;
}

/** One call of a cached method. */
export interface Invocation {
  self: unknown;
  args: readonly unknown[];
  method: Method;
  /** The arguments that make the key and the variant, where not all do. */
  inputs?: readonly unknown[];
  /** Who is calling, where each caller gets an answer of their own. */
  identity?: string;
  /** Asked after a load. If true, the result is neither stored nor shared. */
  isPrivate?(): boolean;
  /** Whether the entry is to stay in memory, and be served, past its expiry. */
  isPinned?(): boolean;
  batch?: Batch;
}

/**
 * An invocation and no more. Like `Address`, it is a class for V8's sake: after a burst of misses, a
 * literal and the arguments that it holds would be allocated in old space, on every hit too.
 */
export class MethodCall implements Invocation {
  constructor(
    readonly self: unknown,
    readonly args: readonly unknown[],
    readonly method: Method,
  ) {}
}

/** How the calls of a method map to entries, and how their results are kept. */
export interface Definition {
  policy: Policy;
  types: TypeRegistry;
  /** Joins every variant: the schema version, and which of a class's providers this is. */
  edition?: unknown;
  scope?: () => unknown;
  enterScope?: ScopeEntry;
  /** Whether a hot entry is renewed before it expires: by one of its callers, or in the background. */
  refreshAhead: boolean | 'background';
  /** Another definition fills the same entries, and may not give them this one's tags. */
  checksTags?: boolean;
  /** Is told of each read that is not turned away. */
  onRead?: (invocation: Invocation, address: Address) => void;
  key?: (invocation: Invocation) => unknown;
  vary?: (invocation: Invocation) => unknown;
  tags?: (invocation: Invocation) => unknown;
  acceptKey?: (key: unknown, invocation: Invocation) => unknown;
  absent?: (invocation: Invocation) => unknown;
  ttl?: (value: unknown, invocation: Invocation) => number;
  unless?: (value: unknown, invocation: Invocation) => unknown;
  version?: (value: unknown, invocation: Invocation) => unknown;
}

/** Where the entry of a call is. */
export class Address {
  constructor(
    readonly key: unknown,
    readonly scope: unknown,
    /** Its place in memory. */
    readonly table: Map<unknown, LocalEntry>,
    readonly slot: string | number,
    /** Its place in the store: see `directEntry`, `nearEntry` and `farEntry`. */
    readonly placement: 'direct' | 'near' | 'far',
  ) {}
}

/** Gives `undefined` if the call must bypass the cache, because there is no ambient scope. */
export function addressOf(
  cache: Cache,
  definition: Definition,
  invocation: Invocation,
): Address | undefined {
  const scope = definition.scope?.();
  if (definition.scope && (scope === undefined || scope === null || scope === '')) return undefined;

  const inputs = withoutTrailingUndefined(invocation.inputs ?? invocation.args);
  const key = settled('key', definition.key ? definition.key(invocation) : inputs[0]);
  const varied = settled('vary', definition.vary?.(invocation));
  const plain = definition.vary ? varied === undefined : inputs.length <= 1 && inputs[0] === key;

  const { edition, types } = definition;
  const { identity } = invocation;
  const universal = scope === undefined && edition === undefined && identity === undefined;
  if (plain && universal && (typeof key === 'string' || typeof key === 'number')) {
    return new Address(key, scope, cache.direct, key, 'direct');
  }

  // A letter keeps the forms apart. Where the key leads the arguments it is encoded only once.
  let form = 'a';
  let view = inputs;
  if (plain) [form, view] = ['p', [key]];
  else if (definition.vary) [form, view] = ['v', [key, varied]];
  else if (inputs[0] !== key) [form, view] = ['k', [key, ...inputs]];
  let slot: string;
  if (scope !== undefined || edition !== undefined) {
    slot = form.toUpperCase() + listSignature([...view, scope, edition, identity], types);
  } else {
    const caller = identity === undefined ? '' : `${identity.length}:${identity}`;
    slot = caller + form + listSignature(view, types);
  }
  const near = key !== undefined && identity === undefined && (form === 'p' || form === 'v');
  return new Address(key, scope, cache.variants, slot, near ? 'near' : 'far');
}

/** A gap in a batch does not tell whether the single reader would give `null`, or throw. */
export function understands({ batch }: Invocation, { kind }: { kind: ResultKind }): boolean {
  return kind !== 'gap' || batch !== undefined;
}

function settled(option: string, value: unknown): unknown {
  if (value instanceof Promise) throw new TypeError(`\`${option}\` must not return a promise`);
  return value;
}

/** `find(7)` and `find(7, undefined)` are one call. */
function withoutTrailingUndefined(values: readonly unknown[]): readonly unknown[] {
  let length = values.length;
  while (length > 0 && values[length - 1] === undefined) length--;
  return length === values.length ? values : values.slice(0, length);
}
