import type { INestApplication, ModuleMetadata, Type } from '@nestjs/common';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Test } from '@nestjs/testing';
import { request, type IncomingHttpHeaders } from 'node:http';
import { CachingModule } from 'nestjs-breakwater';
import { CachingTestingModule } from 'nestjs-breakwater/testing';
import { onTestFinished } from 'vitest';

export const PLATFORMS = ['express', 'fastify'] as const;
export type Platform = (typeof PLATFORMS)[number];

export interface AppOptions extends ModuleMetadata {
  caching?: Parameters<typeof CachingModule.forRoot>[0];
  onTestClock?: boolean;
}

/** Keeps what the app logs. */
export function recordingLogger() {
  const logs: string[] = [];
  const record = (message: unknown) => void logs.push(String(message));
  return { logs, logger: { log: record, warn: record, error: record } };
}

/** Builds an app's providers, and does not start it. */
export async function compile({ caching, onTestClock, imports = [], ...metadata }: AppOptions) {
  const { logs, logger } = recordingLogger();
  const module = await Test.createTestingModule({
    imports: [...imports, (onTestClock ? CachingTestingModule : CachingModule).forRoot(caching)],
    ...metadata,
  })
    .setLogger(logger)
    .compile();
  return Object.assign(module, { logs });
}

/** Starts an app with no server, for the length of the test. */
export async function start(options: AppOptions) {
  const module = await compile(options);
  // An app that failed to start throws the same error again as it closes.
  onTestFinished(() => module.close().catch(() => undefined));
  return module.init();
}

/** Starts an app with one provider, and gives that. */
export async function provide<T>(type: Type<T>, caching?: AppOptions['caching']) {
  return (await start({ providers: [type], caching })).get(type);
}

export interface Response {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
  json: any;
}

type Headers = Record<string, string>;

/** Unlike `fetch`, this sends a `Host` of the test's choice and adds no headers of its own. */
function send(url: string, method: string, headers: Headers, body?: unknown) {
  return new Promise<Response>((resolve, reject) => {
    const type = body === undefined ? {} : { 'content-type': 'application/json' };
    request(url, { method, headers: { ...type, ...headers }, agent: false }, async (response) => {
      const text = Buffer.concat(await response.toArray()).toString();
      const isJson = text !== '' && response.headers['content-type']?.includes('json');
      const json = isJson ? JSON.parse(text) : undefined;
      resolve({ status: response.statusCode!, headers: response.headers, text, json });
    })
      .on('error', reject)
      .end(JSON.stringify(body));
  });
}

/** Serves an app on a free port, for the length of the test. */
export async function serve(
  platform: Platform,
  { setUp, ...options }: AppOptions & { setUp?: (app: INestApplication) => unknown },
) {
  const module = await compile(options);
  const app =
    platform === 'fastify'
      ? module.createNestApplication(new FastifyAdapter())
      : module.createNestApplication();
  onTestFinished(() => app.close());
  await setUp?.(app);
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  return {
    app,
    logs: module.logs,
    get: (path: string, headers: Headers = {}) => send(url + path, 'GET', headers),
    send: (method: string, path: string, body?: unknown, headers: Headers = {}) =>
      send(url + path, method, headers, body),
  };
}

/** A promise that the test resolves. */
export function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

/** Lets everything that is not waiting for I/O or a timer run. */
export function flush() {
  return new Promise((resolve) => setImmediate(resolve));
}
