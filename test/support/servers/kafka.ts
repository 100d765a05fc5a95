import { freePort, HOST } from './ports.js';
import { ServerProcess } from './process.js';

export type KafkaMock = Awaited<ReturnType<typeof startKafkaMock>>;

/** Starts librdkafka's mock broker, which lives inside a kcat producer that waits on its input. */
export async function startKafkaMock() {
  // kcat insists on a broker address, which the mock then replaces with its own.
  const placeholder = `${HOST}:${await freePort()}`;
  const args = ['-b', placeholder, '-X', 'test.mock.num.brokers=1', '-P', '-t', 'keep'];
  const server = new ServerProcess('kcat', args);
  const port = Number((await server.printed(/replaced with 127\.0\.0\.1:(\d+)\s/))[1]);

  return {
    host: HOST,
    port,
    brokers: [`${HOST}:${port}`],
    freeze: () => server.signal('SIGSTOP'),
    thaw: () => server.signal('SIGCONT'),
    stop: () => server.kill(),
  };
}
