import type { Definition, Invocation } from '../engine/read/definition.js';
import type { Reader } from '../engine/read/reader.js';

/** The edition of one provider's entries, where a class is provided twice. */
export function ownedEdition(edition: unknown, owner: string | undefined): unknown {
  return owner === undefined ? edition : [edition, owner];
}

/**
 * The definitions that a cache's decorated methods lend to its other readers: `@CachedMany`,
 * `@CachePut` and `CacheService`. None names a provider, so a borrower never gets that one's entries.
 */
export class Models {
  /** That of the first single reader, or else of the first batch reader. */
  first: Definition | undefined;
  private readonly singles = new Map<string | undefined, Definition>();

  addSingle(reader: Reader, owner: string | undefined): void {
    if (this.singles.has(owner)) return;
    const model = modelOf(reader, owner);
    if (this.singles.size === 0) this.first = model;
    this.singles.set(owner, model);
  }

  addBatch(reader: Reader, owner: string | undefined): void {
    this.first ??= modelOf(reader, owner);
  }

  /** That of a provider's own single reader, or else of the first. */
  singleOf(owner: string | undefined): Definition | undefined {
    return this.singles.size === 0 ? undefined : (this.singles.get(owner) ?? this.first);
  }
}

/** The callbacks keep their own `this`, since the borrower's may be another object. */
function modelOf({ definition, owner }: Reader, provider: string | undefined): Definition {
  const own = (invocation: Invocation): Invocation => ({
    ...invocation,
    self: owner?.instance() ?? invocation.self,
  });
  const { edition, key, vary, tags, acceptKey, ttl, unless, version } = definition;
  return {
    ...definition,
    edition: provider === undefined ? edition : (edition as unknown[])[0],
    onRead: undefined,
    key: key && ((invocation) => key(own(invocation))),
    vary: vary && ((invocation) => vary(own(invocation))),
    tags: tags && ((invocation) => tags(own(invocation))),
    acceptKey: acceptKey && ((value, invocation) => acceptKey(value, own(invocation))),
    ttl: ttl && ((value, invocation) => ttl(value, own(invocation))),
    unless: unless && ((value, invocation) => unless(value, own(invocation))),
    version: version && ((value, invocation) => version(value, own(invocation))),
  };
}
