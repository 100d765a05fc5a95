/** A request for the right to fill an entry. */
export interface ClaimRequest {
  entry: string;
  /** For a direct entry, its key's guard: no lease is granted while that is fenced. */
  guard: string | undefined;
  /** The tokens that the load will be stored under. A lease for other tokens is taken over. */
  stamp: string;
  /** The first bytes of the record that the caller has seen and cannot use; empty if none. */
  seen: Buffer;
  leaseMs: number;
}

/** The answer to a `ClaimRequest`. */
export type Claim =
  | { status: 'granted'; lease: string }
  | { status: 'filled'; record: Buffer }
  | { status: 'leased' }
  | { status: 'fenced' };

/** Stored results and their fill leases. */
export interface Entries {
  read(entry: string): Promise<Buffer | undefined>;
  claim(request: ClaimRequest): Promise<Claim>;
  /** Extends a lease that is still held. */
  renew(entry: string, lease: string, leaseMs: number): Promise<void>;
  /** Stores a record if the lease is still held, ends the lease and wakes those who wait. */
  fill(entry: string, lease: string, record: Buffer, lifeMs: number): Promise<boolean>;
  /** Ends a lease without storing, and wakes those who wait. */
  release(entry: string, lease: string): Promise<void>;
  /** Keeps a stored record for `lifeMs` from now. */
  prolong(entry: string, lifeMs: number): Promise<void>;
  /** Whether some instance is loading the entry. */
  isLeased(entry: string): Promise<boolean>;
}
