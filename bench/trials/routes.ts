import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { keysUpTo } from '../instance/origin.js';
import type { Setup } from '../subjects/subject.js';
import { time } from '../timing.js';
import { valuesOf } from '../values.js';
import { keysFor } from './reads.js';
import { throughput, type Experiment } from './trial.js';

const CONNECTIONS = 32;
/** Requests come more slowly than bare hits, so V8 takes longer to compile their code. */
const WARM_UP = 3;

/** Hits on a cached route, over keep-alive connections. */
export function routeHits(setup: Setup): Experiment {
  return async (trial) => {
    const instance = await trial.start(setup);
    const port = await instance.run('port');
    const keys = keysFor(setup.shape);
    const rowOf = valuesOf(setup.shape);
    for (const key of [...keysUpTo(keys), ...keysUpTo(keys)]) {
      const response = await fetch(`http://127.0.0.1:${port}/items/${key}`);
      assert.deepEqual(await response.json(), rowOf(key));
    }

    const clients = await Promise.all(Array.from({ length: CONNECTIONS }, () => Client.open(port)));
    const get = (n: number, caller: number): Promise<void> =>
      (clients[caller] as Client).get(`/items/${n % keys}`);
    const observed = await trial.measure(
      (seconds) => time(get, { callers: CONNECTIONS, seconds }),
      WARM_UP,
    );
    for (const client of clients) client.close();
    assert.equal(
      await instance.run('loads'),
      keys,
      'requests that should have hit reached the origin',
    );
    return throughput(observed);
  };
}

/**
 * An HTTP client that counts a body's bytes and keeps none. A full client costs more for each
 * request than the faster servers do, and would be what the row measures.
 */
class Client {
  private remaining = 0;
  private pending?: { resolve: () => void; reject: (error: Error) => void };

  private constructor(
    private readonly socket: Socket,
    private readonly port: number,
  ) {
    socket.on('data', (chunk: Buffer) => this.receive(chunk));
    socket.on('error', (error) => this.pending?.reject(error));
    socket.on('end', () => this.pending?.reject(new Error('the server closed a connection')));
  }

  static async open(port: number): Promise<Client> {
    const socket = connect({ host: '127.0.0.1', port, noDelay: true });
    await once(socket, 'connect');
    return new Client(socket, port);
  }

  get(path: string): Promise<void> {
    this.socket.write(`GET ${path} HTTP/1.1\r\nHost: 127.0.0.1:${this.port}\r\n\r\n`);
    return new Promise((resolve, reject) => (this.pending = { resolve, reject }));
  }

  close(): void {
    this.socket.destroy();
  }

  private receive(chunk: Buffer): void {
    if (this.remaining === 0) {
      const head = chunk.toString('latin1', 0, chunk.indexOf('\r\n\r\n') + 4);
      const length = /^HTTP\/1\.1 200 [^]*content-length: (\d+)/i.exec(head)?.[1];
      if (!length) return this.pending?.reject(new Error(`unexpected response: ${head}`));
      this.remaining = head.length + Number(length);
    }
    this.remaining -= chunk.length;
    if (this.remaining === 0) this.pending?.resolve();
  }
}
