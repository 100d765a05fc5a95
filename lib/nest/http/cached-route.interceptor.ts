import type { ServerResponse } from 'node:http';
import type { CallHandler, ExecutionContext, NestInterceptor } from '@nestjs/common';
import { map, type Observable } from 'rxjs';
import { Exchange } from './exchange.js';
import { ExpressReply, type ExpressResponse } from './express-reply.js';
import { FastifyReply, type FastifyResponse } from './fastify-reply.js';
import type { HttpRequest } from './identity.js';
import { JSON_TYPE, NodeReply, Rendition, type Reply } from './reply.js';

type AnyResponse = FastifyResponse | ExpressResponse | ServerResponse;

function replyOf(response: AnyResponse): Reply {
  if ('serialize' in response) return new FastifyReply(response);
  return 'app' in response ? new ExpressReply(response) : new NodeReply(response);
}

function finish({ reply, cacheControl }: Exchange, result: unknown): unknown {
  if (cacheControl) reply.setHeader('cache-control', cacheControl);
  if (!(result instanceof Rendition)) return result;

  reply.setHeader('content-type', JSON_TYPE);
  if (result.etag) reply.setHeader('etag', result.etag);
  return result.body;
}

/**
 * The HTTP side of a cached route: it brings the request to the lookup, and sends the headers and
 * bytes that come back. The lookup itself runs later, around the method, since an interceptor does
 * not see what the pipes make of the arguments.
 */
export class CachedRouteInterceptor implements NestInterceptor {
  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    if (context.getType() !== 'http') return next.handle();

    const [request, response] = context.getArgs<[HttpRequest, AnyResponse]>();
    const exchange = new Exchange(request, replyOf(response), context.getHandler());
    return next.handle().pipe(map((result) => finish(exchange, result)));
  }
}
