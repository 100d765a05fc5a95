import calculateSlot from 'cluster-key-slot';
import type { Cluster, Redis } from 'ioredis';
import { type Client, isCluster } from './connect.js';
import type { Link } from './link.js';

/** Which primary holds which key. */
export interface Topology {
  /** Keys of one slot can share a command. */
  slotOf(key: string): number;
  linkOf(slot: number): Link;
  /** The links to the present primaries. */
  links(): Link[];
  close(): void;
}

type Connect = (connection: () => Redis | undefined) => Link;

/** The topology that a client sees. */
export function topologyOf(client: Client, connect: Connect): Topology {
  if (isCluster(client)) return new ClusterTopology(client, connect);
  const link = connect(() => client);
  return { slotOf: () => 0, linkOf: () => link, links: () => [link], close: () => link.close() };
}

class ClusterTopology implements Topology {
  /** By address. The empty address stands for slots that have no known primary. */
  private readonly known = new Map<string, Link>();
  private closed = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly connect: Connect,
  ) {
    cluster.on('refresh', () => this.forgetFormerPrimaries());
  }

  slotOf(key: string): number {
    return calculateSlot(key);
  }

  linkOf(slot: number): Link {
    return this.linkAt(this.cluster.slots[slot]?.[0] ?? '');
  }

  links(): Link[] {
    const addresses = this.cluster.nodes('master').map(addressOf);
    const ready = this.cluster.status === 'ready';
    return ready ? addresses.map((address) => this.linkAt(address)) : [this.linkAt('')];
  }

  close(): void {
    this.closed = true;
    for (const link of this.known.values()) link.close();
  }

  private linkAt(address: string): Link {
    let link = this.known.get(address);
    if (!link) {
      link = this.connect(() => this.cluster.nodes('all').find((n) => addressOf(n) === address));
      this.known.set(address, link);
      if (this.closed) link.close();
    }
    return link;
  }

  private forgetFormerPrimaries(): void {
    const primaries = new Set(this.cluster.nodes('master').map(addressOf));
    for (const [address, link] of this.known) {
      if (primaries.has(address)) continue;
      link.close();
      this.known.delete(address);
    }
  }
}

function addressOf({ options }: Redis): string {
  return `${options.host ?? ''}:${options.port ?? ''}`;
}
