import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOST } from './ports.js';

/** Chooses connections by the first 64 KiB that their client has sent. */
export type Match = (sent: string) => boolean;

export interface Fault {
  /** The default is every connection, also those opened later. */
  match?: Match;
  /** The default is both directions. */
  direction?: 'requests' | 'replies';
}

/** Matches the connections that have sent SUBSCRIBE or SSUBSCRIBE. */
export const subscribers: Match = (sent) => /\r\ns?subscribe\r\n/i.test(sent);

export type TcpProxy = Awaited<ReturnType<typeof startProxy>>;

/** Starts a TCP proxy to a loopback port, which can silence, delay or cut chosen connections. */
export async function startProxy(targetPort: number) {
  const links = new Set<{ sent: string; cut: () => void }>();
  let faults: (Fault & { hold: () => Promise<unknown> })[] = [];
  let healing = new AbortController();
  let refusing = false;

  const server = createServer({ noDelay: true }, (client) => {
    if (refusing) return void client.destroy();
    const target = connect({ host: HOST, port: targetPort, noDelay: true });
    const link = { sent: '', cut: () => [client, target].forEach((socket) => socket.destroy()) };
    links.add(link);

    const forward = (from: Socket, to: Socket, direction: Fault['direction']) => {
      let previous: Promise<unknown> = Promise.resolve();
      const inOrder = (deliver: () => unknown) => {
        const holds = faults
          .filter((fault) => (fault.direction ?? direction) === direction)
          .filter((fault) => fault.match?.(link.sent) ?? true)
          .map((fault) => fault.hold());
        previous = Promise.all([previous, ...holds]).then(deliver);
      };
      from.on('data', (chunk) => inOrder(() => to.write(chunk)));
      from.on('close', () => inOrder(() => to.end(() => links.delete(link))));
      // A reset is followed by 'close', which passes it on.
      from.on('error', () => {});
    };
    client.on('data', (chunk) => {
      if (link.sent.length < 65_536) link.sent += chunk.toString('latin1');
    });
    forward(client, target, 'requests');
    forward(target, client, 'replies');
  });
  await once(server.listen(0, HOST), 'listening');
  const { port } = server.address() as AddressInfo;

  const matching = (match: Match = () => true) => [...links].filter((link) => match(link.sent));
  const cut = (match?: Match) => {
    for (const link of matching(match)) {
      link.cut();
      links.delete(link);
    }
  };

  return {
    host: HOST,
    port,
    /** For a proxy in front of Redis. */
    url: `redis://${HOST}:${port}`,
    /** How many open connections match. */
    count: (match?: Match) => matching(match).length,
    /** Holds all bytes back until `heal()`, as a network that loses packets does. */
    silence(fault: Fault = {}) {
      const healed = once(healing.signal, 'abort');
      faults.push({ ...fault, hold: () => healed });
    },
    /** Delivers bytes `ms` late, in order. */
    delay(ms: number, fault: Fault = {}) {
      faults.push({ ...fault, hold: () => sleep(ms) });
    },
    /** Closes open connections, and loses what they were holding back. */
    cut,
    /** Closes each new connection until `heal()`. */
    refuse() {
      refusing = true;
    },
    /** Ends every fault and delivers what was held back. */
    heal() {
      faults = [];
      refusing = false;
      healing.abort();
      healing = new AbortController();
    },
    async stop() {
      cut();
      await once(server.close(), 'close');
    },
  };
}
