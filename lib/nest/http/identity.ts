import type { IncomingHttpHeaders } from 'node:http';
import { digest, KeyEncodingError, signature } from '../../codec/key.js';
import type { ReaderSite } from '../binding/reader-site.js';

/** The part of a request that the cache reads, on any platform. */
export interface HttpRequest {
  headers: IncomingHttpHeaders;
  method?: string;
  url?: string;
  originalUrl?: string;
  query?: unknown;
  hosts?: Record<PropertyKey, unknown>;
  session?: unknown;
  user?: unknown;
  /** On Fastify, what middleware is given. */
  raw?: { user?: unknown };
}

/** A header cannot hold a line break, so lines keep the parts apart. */
function hostOf({ headers }: HttpRequest): string {
  return `${String(headers.host ?? headers[':authority'])}\n${String(headers['x-forwarded-host'])}`;
}

function credentialsOf({ headers }: HttpRequest): string {
  return `${headers.authorization ?? ''}\n${headers.cookie ?? ''}\n${String(headers['x-api-key'])}`;
}

/** Tells the callers of one route or resolver apart. */
export class Identity {
  private hasWarned = false;

  constructor(private readonly site: ReaderSite) {}

  /**
   * @param request What the `identity` option is given.
   * @param users Whatever else says who the caller is.
   * @param view What the answer depends on besides the caller and the arguments.
   * @returns A hash, or `undefined` if the caller cannot be told from others.
   */
  of(self: object, request: unknown, users?: unknown[], view?: unknown): string | undefined {
    try {
      const caller = this.callerOf(self, request as HttpRequest | undefined, users);
      if (caller === undefined) return undefined;
      return digest(view === undefined ? caller : `${signature(view, this.site.types)}\n${caller}`);
    } catch (error) {
      if (!(error instanceof KeyEncodingError)) throw error;
      this.warn('`request.user`, or the context, cannot be made into a key');
      return undefined;
    }
  }

  private callerOf(
    self: object,
    request: Partial<HttpRequest> | undefined,
    users: unknown[] | undefined,
  ): string | undefined {
    const { identity, public: isPublic } = this.site.routeOptions;
    if (identity) {
      const caller: unknown = identity.call(self, request) ?? '';
      if (caller instanceof Promise) throw this.site.error('`identity` must not return a promise.');
      return caller === '' ? undefined : signature(caller, this.site.types);
    }

    if (!request?.headers) {
      if (isPublic) return '';
      this.warn('the context has no HTTP request');
      return undefined;
    }
    const known = request as HttpRequest;
    if (isPublic) return hostOf(known);

    const { user, raw } = known;
    const isAnonymous = user === undefined && raw?.user === undefined && users === undefined;
    const who = isAnonymous ? '' : signature([user, raw?.user, users], this.site.types);
    return `${hostOf(known)}\n${credentialsOf(known)}\n${who}`;
  }

  private warn(reason: string): void {
    if (this.hasWarned) return;
    this.hasWarned = true;
    this.site.warn(
      `a call was not cached, because ${reason}. ` +
        'Say who the caller is with `identity`, or set `public` if all get the same answer.',
    );
  }
}
