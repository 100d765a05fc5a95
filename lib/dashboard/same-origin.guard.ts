import type { IncomingMessage } from 'node:http';
import { type CanActivate, type ExecutionContext, ForbiddenException } from '@nestjs/common';

/** Keeps another site from acting with an operator's cookies. */
export class SameOriginGuard implements CanActivate {
  canActivate(context: ExecutionContext): boolean {
    const { headers } = context.switchToHttp().getRequest<IncomingMessage>();
    const { origin = '', host, 'sec-fetch-site': site } = headers;
    // A proxy may rewrite `Host`, so the browser's own word comes first. Over plain HTTP it gives none.
    const isSame = site
      ? site === 'same-origin'
      : URL.canParse(origin) && new URL(origin).host === host;
    if (!isSame) throw new ForbiddenException("Only the dashboard's own page may send this");
    return true;
  }
}
