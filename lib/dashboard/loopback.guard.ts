import type { IncomingMessage } from 'node:http';
import { type CanActivate, type ExecutionContext, ForbiddenException } from '@nestjs/common';
import { isProduction } from '../nest/options/module.schema.js';

const LOOPBACK_ADDRESS = /^(::1$|(::ffff:)?127\.)/;
const LOOPBACK_HOST = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i;
const PROXY_HEADER = /^(forwarded|via|x-forwarded-.*|x-real-ip)$/;

/**
 * For development: admits only a browser on the app's own machine, or at the end of a tunnel to it.
 * A proxy on that machine can look the same, so under `NODE_ENV=production` it admits nobody.
 */
export class LoopbackGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const request = context
      .switchToHttp()
      .getRequest<IncomingMessage & { raw?: IncomingMessage }>();
    const { socket, headers, httpVersion } = request.raw ?? request;
    if (isProduction()) throw refusal('under NODE_ENV=production');
    // No browser speaks it, but a bare `proxy_pass` of nginx does, and adds no header.
    if (httpVersion === '1.0') throw refusal('over HTTP/1.0, which proxies use');
    return (
      LOOPBACK_ADDRESS.test(socket.remoteAddress ?? '') &&
      // Any site can point a name of its own at 127.0.0.1.
      LOOPBACK_HOST.test(headers.host ?? '') &&
      !Object.keys(headers).some((name) => PROXY_HEADER.test(name))
    );
  }
}

function refusal(when: string): ForbiddenException {
  return new ForbiddenException(
    `LoopbackGuard admits nobody ${when}. Give CacheDashboardModule a guard of your own`,
  );
}
