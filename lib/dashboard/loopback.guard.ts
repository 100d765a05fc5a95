import type { IncomingMessage } from 'node:http';
import type { CanActivate, ExecutionContext } from '@nestjs/common';

const LOOPBACK_ADDRESS = /^(::1$|(::ffff:)?127\.)/;
const LOOPBACK_HOST = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/i;
const PROXY_HEADER = /^(forwarded|via|x-forwarded-.*|x-real-ip)$/;

/**
 * Admits only a browser on the app's own machine, or at the end of a tunnel to it. Do not rely on
 * it behind a proxy on that machine: one that adds no header cannot be told from such a browser.
 */
export class LoopbackGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const { socket, headers } = context.switchToHttp().getRequest<IncomingMessage>();
    return (
      LOOPBACK_ADDRESS.test(socket.remoteAddress ?? '') &&
      // Any site can point a name of its own at 127.0.0.1.
      LOOPBACK_HOST.test(headers.host ?? '') &&
      !Object.keys(headers).some((name) => PROXY_HEADER.test(name))
    );
  }
}
