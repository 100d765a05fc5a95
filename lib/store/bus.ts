/** A place in the stream of invalidations. The epoch changes when the store loses count. */
export interface Position {
  epoch: string;
  sequence: number;
}

/** An invalidation, as every instance hears it. */
export interface Invalidation extends Position {
  sender: string;
  guards: readonly string[];
}

/** What a writer learns when it publishes. */
export interface Publication extends Position {
  /** Each member, with the milliseconds left of its lease. */
  members: ReadonlyMap<string, number>;
  /** For how much longer members of an earlier epoch, who are unknown, may hold a lease. */
  unknownMs: number;
}

/** What a member learns when it renews. */
export interface Renewal extends Position {
  /** Intents whose writer is gone. The caller is to invalidate their guards and finish them. */
  abandoned: readonly Intent[];
}

/** A notice that a write is under way whose keys are not known yet. */
export interface Intent {
  id: string;
  /** What to invalidate if the writer never says. */
  guard: string;
}

/** How long the member that was handed an abandoned intent has, before another is. */
export const INTENT_HANDOVER_MS = 5000;

/** The receiver of one instance's messages. */
export interface BusListener {
  invalidated(invalidation: Invalidation): void;
  acknowledged(member: string, position: Position): void;
  /** Something that instances may wait for has happened: a lease ended, or a lock, or a job came. */
  woken(topic: string): void;
  /** The subscription has ended. It never resumes by itself. */
  lost(): void;
}

/** An instance's connection to the bus. */
export interface Subscription {
  close(): void;
}

/** Membership, and the messages between instances. */
export interface Bus {
  listen(instance: string, listener: BusListener): Promise<Subscription>;
  /** Grants a membership lease, unless `joining` is false, and reports the stream's position. */
  renew(instance: string, leaseMs: number, joining: boolean): Promise<Renewal>;
  leave(instance: string): Promise<void>;
  publish(sender: string, guards: readonly string[], leaseMs: number): Promise<Publication>;
  /** Tells a writer that a member has applied everything up to `position`. */
  acknowledge(writer: string, member: string, position: Position): Promise<void>;
  intend(guard: string, holdMs: number): Promise<Intent>;
  renewIntent(intent: Intent, holdMs: number): Promise<void>;
  finishIntent(intent: Intent): Promise<void>;
}
