import type { ReaderKind } from '../readers.js';
import { isReader, type Declaration } from './declaration.js';
import type { Host } from './host.js';

/** A reader's hold on a cache name. */
export interface Claim {
  readonly host: Host;
  readonly declaration: Declaration<ReaderKind>;
  readonly name: string;
  /** Keeps apart the entries of several providers that have the same decorated method. */
  owner?: string;
}

function nameOf(host: Host, declaration: Declaration): string {
  const { name } = (declaration.options ?? {}) as { name?: string | { name?: unknown } | null };
  const given = typeof name === 'string' ? name : name?.name;
  return typeof given === 'string' ? given : host.nameOf(declaration);
}

function describe({ host, declaration }: Claim): string {
  return `@${declaration.kind} on ${host.nameOf(declaration)} (${host.origin.label})`;
}

/** A batch reader shares its single reader's name on purpose. */
function isBatch({ declaration }: Claim): boolean {
  return declaration.kind === 'CachedMany';
}

/** Which reader has which name, in one app. */
export class Claims {
  private readonly byName = new Map<string, Claim[]>();
  private readonly byHost = new Map<Host, Claim[]>();

  /** @param hosts All that start-up found. */
  constructor(hosts: readonly Host[]) {
    for (const claim of hosts.flatMap((host) => this.stake(host))) {
      if (this.peersOf(claim).length > 0) claim.owner = claim.host.origin.label;
    }
  }

  has(name: string): boolean {
    return this.byName.has(name);
  }

  /** Gives `undefined` for a method that an override with the same cache name reaches by `super`. */
  of(host: Host, declaration: Declaration): Claim | undefined {
    // Hosts that appear later do so in any order, so none of them may pass for the only one.
    const claims = this.byHost.get(host) ?? this.stake(host, host.origin.label);
    return claims.find((claim) => claim.declaration === declaration);
  }

  private stake(host: Host, owner?: string): Claim[] {
    const claims: Claim[] = [];
    for (const declaration of host.declarations.filter(isReader)) {
      const claim = { host, declaration, name: nameOf(host, declaration), owner };
      const isOverridden = claims.some(
        (nearer) => nearer.name === claim.name && nearer.declaration.key === declaration.key,
      );
      if (isOverridden) continue;

      const rival = this.peersOf(claim).find((peer) => peer.declaration !== declaration);
      if (rival) {
        throw new Error(
          `${describe(rival)} and ${describe(claim)} both claim the cache name "${claim.name}". ` +
            'Give each a `name` of its own.',
        );
      }
      this.byName.set(claim.name, [...(this.byName.get(claim.name) ?? []), claim]);
      claims.push(claim);
    }
    this.byHost.set(host, claims);
    return claims;
  }

  private peersOf(claim: Claim): Claim[] {
    const claims = this.byName.get(claim.name) ?? [];
    return claims.filter((other) => other !== claim && isBatch(other) === isBatch(claim));
  }
}
