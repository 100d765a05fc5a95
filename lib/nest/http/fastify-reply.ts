import { hash } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { isOurCacheStatus } from './cache-headers.js';
import type { HttpRequest } from './identity.js';
import { Rendition, type NativeResponse, type Reply } from './reply.js';

/** The part of Fastify's reply that the cache uses. */
export interface FastifyResponse extends NativeResponse {
  raw: ServerResponse;
  request: HttpRequest;
  code(status: number): unknown;
  header(name: string, value: string): unknown;
  removeHeader(name: string): unknown;
  serialize(value: unknown): unknown;
}

type OnSend = (
  request: HttpRequest,
  reply: FastifyResponse,
  payload: unknown,
  done: (error: null, payload: unknown) => void,
) => void;

/** The part of a Fastify server that the cache uses. */
export interface FastifyServer {
  addHook(name: 'onSend', hook: OnSend): unknown;
}

/** Reads state that Fastify or a plugin keeps under a symbol of its own. */
function hiddenField(description: string): (target: object) => unknown {
  let key: symbol | undefined;
  return (target) => {
    if (key === undefined || !(key in target)) {
      key = Object.getOwnPropertySymbols(target).find((own) => own.description === description);
    }
    return key && (Reflect.get(target, key) as unknown);
  };
}

const routeContextOf = hiddenField('fastify.context');
const ownSerializerOf = hiddenField('fastify.reply.serializer');
// @fastify/cookie makes these into headers only when the reply is sent.
const pendingCookiesOf = hiddenField('fastify.reply.setCookies');

function isBody(payload: unknown): payload is string | Buffer {
  return typeof payload === 'string' || Buffer.isBuffer(payload);
}

function etagOf(body: string | Buffer): string {
  return `W/"${hash('sha1', body, 'base64url')}"`;
}

function isAmong(etag: string, ifNoneMatch: string): boolean {
  const opaque = (tag: string): string => tag.trim().replace(/^W\//, '');
  return ifNoneMatch.split(',').some((tag) => ['*', opaque(etag)].includes(opaque(tag)));
}

/** A response on Fastify. */
export class FastifyReply implements Reply {
  constructor(readonly response: FastifyResponse) {}

  setHeader(name: string, value: string): void {
    this.response.header(name, value);
  }

  state(): string {
    const { statusCode, raw } = this.response;
    const cookies = [...((pendingCookiesOf(this.response) ?? []) as Iterable<unknown>)];
    return JSON.stringify([statusCode, raw.headersSent, this.response.getHeaders(), cookies]);
  }

  /** Fastify says `null` for "none", so a version that hides these elsewhere gets no stored bytes. */
  rendersPlainly(): boolean {
    const route = routeContextOf(this.response.request) as Record<string, unknown> | undefined;
    return route?.preSerialization === null && ownSerializerOf(this.response) === null;
  }

  render(value: object): Rendition | undefined {
    // This applies the route's response schema, or the server's serializer.
    const body = this.response.serialize(value);
    return isBody(body) ? new Rendition(Buffer.from(body), etagOf(body)) : undefined;
  }
}

/** Gives cached routes the ETag and the 304 that Express has by itself, from the bytes as sent. */
export function answerConditionalRequests(server: FastifyServer): void {
  server.addHook('onSend', (request, reply, payload, done) => {
    const applies = isOurCacheStatus(reply.getHeader('cache-status')) && reply.statusCode === 200;
    if (!applies || !isBody(payload)) {
      done(null, payload);
      return;
    }

    const etag = String(reply.getHeader('etag') ?? etagOf(payload));
    reply.header('etag', etag);
    const ifNoneMatch = request.headers['if-none-match'];
    if (ifNoneMatch === undefined || !isAmong(etag, ifNoneMatch)) {
      done(null, payload);
      return;
    }

    reply.code(304);
    reply.removeHeader('content-type');
    done(null, request.method === 'HEAD' ? '' : null);
  });
}
