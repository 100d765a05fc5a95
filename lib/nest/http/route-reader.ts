import {
  INTERCEPTORS_METADATA,
  REDIRECT_METADATA,
  RENDER_METADATA,
  RESPONSE_PASSTHROUGH_METADATA,
} from '@nestjs/common/constants.js';
import { RouteParamtypes } from '@nestjs/common/enums/route-paramtypes.enum.js';
import type { Answer } from '../../engine/read/answer.js';
import type { Intercept, Method } from '../binding/declaration.js';
import type { ReaderSite } from '../binding/reader-site.js';
import type { Handler } from '../handlers/handler.js';
import { settled } from '../handlers/observables.js';
import type { MethodReader } from '../readers.js';
import { ASSEMBLED, BYPASSED, cacheControl, cacheStatus } from './cache-headers.js';
import { CachedRouteInterceptor } from './cached-route.interceptor.js';
import { EXCHANGE, Exchange } from './exchange.js';
import { Identity, type HttpRequest } from './identity.js';
import type { Reply } from './reply.js';
import { RouteInvocation } from './route-invocation.js';

const { REQUEST, RESPONSE, NEXT, SESSION, PARAM, QUERY, HOST } = RouteParamtypes;

/** Arguments that are the request itself, and so no part of a key. */
const LIVE: readonly number[] = [REQUEST, SESSION, RESPONSE, NEXT];
const FROM_URL: readonly number[] = [PARAM, QUERY, HOST];

const INTERCEPTOR = new CachedRouteInterceptor();

function takes(handler: Handler, ...types: number[]): boolean {
  return handler.parameters.some(({ type }) => types.includes(type));
}

function interceptorsOf(target: object): unknown[] {
  return (Reflect.getMetadata(INTERCEPTORS_METADATA, target) ?? []) as unknown[];
}

/** Whether a route's handler sends the response, and does not leave that to Nest. */
export function respondsByItself(handler: Handler): boolean {
  return (
    takes(handler, RESPONSE, NEXT) && !handler.parameterMetadata(RESPONSE_PASSTHROUGH_METADATA)
  );
}

/**
 * Binds the interceptor, and the parameter by which its exchange reaches the lookup. This must
 * happen before Nest registers the route.
 *
 * @returns The index of that parameter.
 */
export function prepareRoute(handler: Handler): number {
  const interceptors = interceptorsOf(handler.callback);
  if (!interceptors.includes(INTERCEPTOR)) {
    Reflect.defineMetadata(INTERCEPTORS_METADATA, [INTERCEPTOR, ...interceptors], handler.callback);
  }
  return handler.addHiddenParameter(HOST, { data: EXCHANGE });
}

/** Answers the requests of one HTTP route. */
export class RouteReader {
  private readonly slot: number;
  private readonly inputs: readonly number[];
  private readonly method: Method;
  private readonly reader: MethodReader;
  private readonly identity: Identity;
  private readonly seesRequest: boolean;
  private readonly seesHosts: boolean;
  /** A shared HTTP cache tells requests apart by their URL alone. */
  private readonly isShared: boolean;
  /** Nothing that is declared on the route or its class gets the result before the client does. */
  private readonly isBare: boolean;

  constructor(
    private readonly site: ReaderSite,
    handler: Handler,
  ) {
    if (respondsByItself(handler)) {
      throw site.error(
        'a handler that takes @Res() or @Next() sends its own response, which cannot be cached. ' +
          'Return the value and use @Res({ passthrough: true }), or cache the provider that it calls.',
      );
    }
    if (takes(handler, REQUEST, SESSION)) site.requireAudience('it takes the request or session');

    const { parameters } = handler;
    this.slot = prepareRoute(handler);
    this.inputs = parameters.filter(({ type }) => !LIVE.includes(type)).map(({ index }) => index);
    this.method = settled(site.declaration.method);
    this.reader = site.open(this.method, { holdsCaller: takes(handler, ...LIVE) });
    this.identity = new Identity(site);
    this.seesRequest = takes(handler, REQUEST) || site.host.isRequestScoped;
    this.seesHosts = this.seesRequest || takes(handler, HOST);
    this.isShared =
      site.routeOptions.public === true &&
      !site.isScoped &&
      !site.varies &&
      parameters.every(({ type }) => FROM_URL.includes(type) || LIVE.includes(type));
    this.isBare =
      interceptorsOf(handler.callback).length === 1 &&
      interceptorsOf(site.host.prototype.constructor).length === 0 &&
      !handler.metadata(RENDER_METADATA) &&
      !handler.metadata(REDIRECT_METADATA);
  }

  readonly intercept: Intercept = (self, given) => {
    const { method } = this.site.declaration;
    const exchange = given[this.slot];
    // A direct call has no request, so nobody can tell whose answer it gets.
    if (!(exchange instanceof Exchange)) return method.apply(self, given);

    const args = given.slice(0, this.slot);
    const { request, reply } = exchange;
    if (this.seesHosts) exchange.withdraw();
    const identity = this.identity.of(self, request, undefined, this.viewOf(request));
    if (identity === undefined) {
      reply.setHeader('cache-status', BYPASSED);
      return method.apply(self, args);
    }

    const inputs = this.inputs.map((index) => args[index]);
    const live = { request, reply };
    const invocation = new RouteInvocation(self, args, inputs, identity, this.method, live);
    return this.reader.read(invocation).then((answer) => {
      invocation.release();
      this.describe(answer, exchange);
      return this.isDirect(exchange) ? this.render(answer, reply) : answer.take();
    });
  };

  /** A handler that can see the request can read the URL without declaring a parameter. */
  private viewOf({ originalUrl, url, query }: HttpRequest): unknown {
    if (!this.seesRequest) return undefined;
    const path = (originalUrl ?? url)?.split('?', 1)[0];
    return this.site.varies ? path : [path, query];
  }

  private describe(answer: Answer, exchange: Exchange): void {
    const { reply } = exchange;
    const isBatch = this.site.declaration.kind === 'CachedMany';
    reply.setHeader('cache-status', isBatch ? ASSEMBLED : cacheStatus(answer));

    const { cacheControl: longestMs, public: isPublic } = this.site.routeOptions;
    if (longestMs === undefined || reply.response.getHeader('cache-control') !== undefined) return;
    const isShared = this.isShared && reply.response.getHeader('set-cookie') === undefined;
    exchange.cacheControl = cacheControl(answer, longestMs, isShared);
    if (isPublic) return;
    // Or a browser would show one user's answer to the next who signs in.
    const vary = [reply.response.getHeader('vary') ?? [], 'Authorization, Cookie, X-Api-Key'];
    reply.setHeader('vary', vary.flat().join(', '));
  }

  /** Whether the result would reach the client as the platform's plain JSON. */
  private isDirect({ callback, reply }: Exchange): boolean {
    const { declaration, app } = this.site;
    return (
      this.isBare &&
      callback === declaration.wrapper &&
      app.config.getGlobalInterceptors().length === 0 &&
      app.config.getGlobalRequestInterceptors().length === 0 &&
      reply.response.getHeader('content-type') === undefined &&
      reply.response.getHeader('etag') === undefined &&
      reply.rendersPlainly()
    );
  }

  /** Keeps the bytes beside the stored value, so that later hits neither copy nor serialise it. */
  private render(answer: Answer, reply: Reply): unknown {
    const { snapshot } = answer;
    if (snapshot?.rendition) return snapshot.rendition;

    const value = answer.take();
    const isJson = typeof value === 'object' && value !== null && !ArrayBuffer.isView(value);
    if (!snapshot || !isJson || value instanceof Error) return value;
    return (snapshot.rendition = reply.render(value)) ?? value;
  }
}
