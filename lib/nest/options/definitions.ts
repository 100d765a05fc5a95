import type { TypeRegistry } from '../../codec/value.js';
import { toMilliseconds } from '../../duration.js';
import type { ScopeEntry } from '../../engine/background.js';
import type { Definition, Invocation } from '../../engine/read/definition.js';
import type { Callback } from './fields.js';
import type { ReaderSettings } from './method.schema.js';
import type { ModuleSettings } from './module.schema.js';

/** The definition of a reader that sets no options of its own. */
export function defaultDefinition(settings: ModuleSettings, types: TypeRegistry): Definition {
  return {
    types,
    scope: settings.scope,
    enterScope: settings.enterScope as ScopeEntry | undefined,
    edition: settings.schemaVersion,
    refreshAhead: settings.refreshAhead ?? true,
    policy: {
      ttlMs: settings.ttl,
      absentTtlMs: settings.absentTtl ?? 30_000,
      jitter: settings.jitter ?? 0.1,
      staleWhileRevalidateMs: settings.staleWhileRevalidate ?? 0,
      staleIfErrorMs: settings.staleIfError ?? 0,
      keepMs: 0,
      frozen: false,
      local: true,
      reads: true,
    },
  };
}

/** `base`, with the options that `given` sets. Tags add up. */
export function extend(base: Definition, given: ReaderSettings): Definition {
  const { policy } = base;
  const { ttl, scope } = given;
  // `enterScope` would take a user's id, say, for that of a tenant.
  const isOtherScope = scope && base.scope && scope !== base.scope;
  return {
    ...base,
    policy: {
      ...policy,
      ttlMs: typeof ttl === 'number' ? ttl : policy.ttlMs,
      absentTtlMs: given.absentTtl ?? policy.absentTtlMs,
      jitter: given.jitter ?? policy.jitter,
      staleWhileRevalidateMs: given.staleWhileRevalidate ?? policy.staleWhileRevalidateMs,
      staleIfErrorMs: given.staleIfError ?? policy.staleIfErrorMs,
      frozen: given.frozen ?? policy.frozen,
      local: given.local ?? policy.local,
      reads: given.mode === undefined ? policy.reads : given.mode === 'on',
    },
    edition: given.schemaVersion ?? base.edition,
    scope: scope === false ? undefined : (scope ?? base.scope),
    enterScope: isOtherScope ? undefined : base.enterScope,
    refreshAhead: given.refreshAhead ?? base.refreshAhead,
    key: ofCall(given.key) ?? base.key,
    vary: ofCall(given.vary) ?? base.vary,
    absent: ofCall(given.absent) ?? base.absent,
    tags: allTags(base.tags, given.tags),
    acceptKey: ofValue(given.acceptKey) ?? base.acceptKey,
    unless: ofValue(given.unless) ?? base.unless,
    version: ofValue(given.version) ?? base.version,
    ttl: ttl === undefined ? base.ttl : typeof ttl === 'number' ? undefined : lifetimeOf(ttl),
  };
}

/** A callback that gets the method's arguments and its `this`. */
function ofCall(callback: Callback | undefined): ((invocation: Invocation) => unknown) | undefined {
  return callback && (({ self, args }) => callback.call(self, ...args));
}

/** A callback that gets a key or a result first. */
function ofValue(
  callback: Callback | undefined,
): ((value: unknown, invocation: Invocation) => unknown) | undefined {
  return callback && ((value, { self, args }) => callback.call(self, value, ...args));
}

function lifetimeOf(ttl: Callback): Definition['ttl'] {
  return (value, { self, args }) => {
    const lifetime = ttl.call(self, value, ...args);
    const ms = toMilliseconds(lifetime);
    if (!ms)
      throw new TypeError(`\`ttl\` must return a duration above zero; got ${String(lifetime)}`);
    return ms;
  };
}

function allTags(base: Definition['tags'], given: ReaderSettings['tags']): Definition['tags'] {
  const own = Array.isArray(given) ? (): unknown => given : ofCall(given);
  return base && own ? (invocation) => [base(invocation), own(invocation)].flat() : (own ?? base);
}
