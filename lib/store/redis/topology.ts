import { performance } from 'node:perf_hooks';
import calculateSlot from 'cluster-key-slot';
import type { Cluster, Redis } from 'ioredis';
import { type Client, isCluster } from './connect.js';
import type { Link, Primary } from './link.js';

/** How often a cluster is asked who holds its slots, while one of its primaries fails. */
const REFRESH_MS = 250;

/** Which primary holds which key. */
export interface Topology {
  /** Keys of one slot can share a command. */
  slotOf(key: string): number;
  linkOf(slot: number): Link;
  /** The links to the present primaries. */
  links(): Link[];
  close(): void;
}

type Connect = (primary: Primary) => Link;

/** The topology that a client sees. */
export function topologyOf(client: Client, connect: Connect): Topology {
  if (isCluster(client)) return new ClusterTopology(client, connect);
  const link = connect({ connection: () => client });
  return { slotOf: () => 0, linkOf: () => link, links: () => [link], close: () => link.close() };
}

class ClusterTopology implements Topology {
  /** By address. The empty address stands for slots that have no known primary. */
  private readonly known = new Map<string, Link>();
  /** From the slot map: ioredis's own list of nodes leaves out those that it cannot reach. */
  private primaries = new Set(['']);
  private refreshedAt = -Infinity;
  private closed = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly connect: Connect,
  ) {
    cluster.on('refresh', () => this.followSlotMap());
  }

  slotOf(key: string): number {
    return calculateSlot(key);
  }

  linkOf(slot: number): Link {
    return this.linkAt(this.cluster.slots[slot]?.[0] ?? '');
  }

  links(): Link[] {
    return [...this.primaries].map((address) => this.linkAt(address));
  }

  close(): void {
    this.closed = true;
    for (const link of this.known.values()) link.close();
  }

  private linkAt(address: string): Link {
    let link = this.known.get(address);
    if (!link) {
      link = this.connect({
        connection: () => this.cluster.nodes('all').find((node) => addressOf(node) === address),
        check: checkClusterState,
        missed: () => this.refresh(),
      });
      this.known.set(address, link);
      if (this.closed) link.close();
    }
    return link;
  }

  /** This finds a promoted replica, and is how ioredis replaces a connection that has closed. */
  private refresh(): void {
    const now = performance.now();
    if (this.cluster.status !== 'ready' || now - this.refreshedAt < REFRESH_MS) return;
    this.refreshedAt = now;
    this.cluster.refreshSlotsCache();
  }

  private followSlotMap(): void {
    this.primaries = new Set();
    this.cluster.slots.forEach(([address = '']) => this.primaries.add(address));
    if (this.primaries.size === 0) this.primaries.add('');
    for (const [address, link] of this.known) {
      if (this.primaries.has(address)) continue;
      link.close();
      this.known.delete(address);
    }
  }
}

async function checkClusterState(connection: Redis): Promise<void> {
  const info = await connection.cluster('INFO');
  if (!info.includes('cluster_state:ok')) throw new Error('The Redis cluster is down');
}

function addressOf({ options }: Redis): string {
  return `${options.host ?? ''}:${options.port ?? ''}`;
}
