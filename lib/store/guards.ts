/** The length of every token. */
export const TOKEN_LENGTH = 16;

/** How long a store remembers when a guard was last written, for `explain`. */
export const WRITE_MEMORY_MS = 60_000;

/** A guard's current token. */
export interface Token {
  value: string;
  /** How much longer the store keeps it. */
  lifeMs: number;
}

/** A value that a writer wants stored when the last overlapping writer has left. */
export interface Offer {
  version: string;
  /** How long the store remembers the version. */
  versionLifeMs: number;
  entry: string;
  /** Missing if the value cannot be stored; its version still outranks lower ones. */
  record: Buffer | undefined;
  /** Where in the record the store must write the key's new token, if the entry needs it. */
  tokenAt: number | undefined;
  lifeMs: number;
}

/** How a writer leaves a fence. */
export interface Ending {
  /** Leaves the fence standing for this much longer. */
  settleMs?: number;
  forgetVersion?: boolean;
  offer?: Offer;
}

/**
 * `lost`: the fence had already gone, so readers may have cached the old state meanwhile.
 * `accepted`: the offer is the newest, and is stored unless a writer that overlaps outranks it.
 */
export type Ended = 'ended' | 'accepted' | 'lost';

/** What `explain` wants to know about a guard. */
export interface GuardState {
  token: string | undefined;
  fenced: boolean;
  /** When a write last began or ended, on the store's clock, if that was recently. */
  writtenAt: number | undefined;
  /** The highest version seen. */
  version: string | undefined;
}

/** The tokens, write fences and version marks of keys, tags and caches. */
export interface Guards {
  /** Gives the guard's token, minting one if needed; `undefined` while the guard is fenced. */
  token(guard: string, lifeMs: number): Promise<Token | undefined>;
  /**
   * Deletes the guard's token, direct entries and their leases, and records a writer. Gives the
   * fence's id. `offering` says that the writer will end with an offer.
   */
  begin(guard: string, fenceMs: number, offering: boolean): Promise<string>;
  /** `begin` for an offer whose version is known: if a higher one was seen, nothing happens. */
  beginUnlessOlder(guard: string, fenceMs: number, version: string): Promise<string | undefined>;
  /** Extends a fence that still stands. */
  renew(guard: string, fence: string, fenceMs: number): Promise<void>;
  /** Deletes what `begin` deletes, and removes the writer. */
  end(guard: string, fence: string, ending: Ending): Promise<Ended>;
  /** Records a version that a reader loaded. False if a higher one was seen. */
  raiseVersion(guard: string, version: string, lifeMs: number): Promise<boolean>;
  inspect(guard: string): Promise<GuardState>;
}
