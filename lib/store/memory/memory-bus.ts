import {
  type Bus,
  type BusListener,
  type Intent,
  INTENT_HANDOVER_MS,
  type Position,
  type Publication,
  type Renewal,
  type Subscription,
} from '../bus.js';
import type { Keyspace, Table } from './keyspace.js';

interface Roster extends Position {
  members: Map<string, number>;
  unknownUntil: number;
}

/** The bus of the embedded store. */
export class MemoryBus implements Bus {
  private readonly listeners = new Map<string, BusListener>();
  private readonly rosters: Table<Roster>;
  private readonly intents = new Map<string, { guard: string; deadline: number }>();
  private everHadRoster = false;

  constructor(private readonly keyspace: Keyspace) {
    this.rosters = keyspace.table('roster');
  }

  listen(instance: string, listener: BusListener): Promise<Subscription> {
    this.listeners.set(instance, listener);
    return Promise.resolve({
      close: (): void => {
        if (this.listeners.get(instance) === listener) this.listeners.delete(instance);
      },
    });
  }

  renew(instance: string, leaseMs: number, joining: boolean): Promise<Renewal> {
    const now = this.keyspace.now();
    const { epoch, sequence, members } = this.roster(leaseMs);
    if (joining) members.set(instance, now + leaseMs);
    const abandoned: Intent[] = [];
    for (const [id, intent] of this.intents) {
      if (intent.deadline > now) continue;
      intent.deadline = now + INTENT_HANDOVER_MS;
      abandoned.push({ id, guard: intent.guard });
    }
    return Promise.resolve({ epoch, sequence, abandoned });
  }

  leave(instance: string): Promise<void> {
    this.rosters.get('')?.members.delete(instance);
    return Promise.resolve();
  }

  publish(sender: string, guards: readonly string[], leaseMs: number): Promise<Publication> {
    const now = this.keyspace.now();
    const roster = this.roster(leaseMs);
    const position = { epoch: roster.epoch, sequence: ++roster.sequence };
    const members = new Map<string, number>();
    for (const [member, deadline] of roster.members) {
      if (deadline > now) members.set(member, deadline - now);
      else roster.members.delete(member);
    }
    for (const listener of this.listeners.values()) {
      listener.invalidated({ ...position, sender, guards });
    }
    const unknownMs = Math.max(roster.unknownUntil - now, 0);
    return Promise.resolve({ ...position, members, unknownMs });
  }

  acknowledge(writer: string, member: string, position: Position): Promise<void> {
    this.listeners.get(writer)?.acknowledged(member, position);
    return Promise.resolve();
  }

  intend(guard: string, holdMs: number): Promise<Intent> {
    const id = this.keyspace.mint();
    this.intents.set(id, { guard, deadline: this.keyspace.now() + holdMs });
    return Promise.resolve({ id, guard });
  }

  renewIntent({ id }: Intent, holdMs: number): Promise<void> {
    const intent = this.intents.get(id);
    if (intent) intent.deadline = this.keyspace.now() + holdMs;
    return Promise.resolve();
  }

  finishIntent({ id }: Intent): Promise<void> {
    this.intents.delete(id);
    return Promise.resolve();
  }

  /** Tells every instance that what it may be waiting for has happened. */
  wake(topic: string): void {
    for (const listener of this.listeners.values()) listener.woken(topic);
  }

  private roster(leaseMs: number): Roster {
    let roster = this.rosters.get('');
    if (!roster) {
      const unknownUntil = this.everHadRoster ? this.keyspace.now() + leaseMs : 0;
      roster = { epoch: this.keyspace.mint(), sequence: 0, members: new Map(), unknownUntil };
      this.rosters.set('', roster);
      this.everHadRoster = true;
    }
    return roster;
  }
}
