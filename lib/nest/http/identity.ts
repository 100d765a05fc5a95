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

/** Gives `undefined` for what is no HTTP request, such as one that a GraphQL context made up. */
function hostOf(request: Partial<HttpRequest> | undefined): string | undefined {
  const headers = request?.headers ?? {};
  const host = headers.host ?? headers[':authority'];
  const forwarded = headers['x-forwarded-host'];
  if (typeof host !== 'string') return undefined;
  // A header cannot hold a line break.
  return forwarded === undefined ? host : `${host}\n${String(forwarded)}`;
}

/** Gives `undefined` for an anonymous request. */
function credentialsOf({ headers, user, raw }: HttpRequest): unknown[] | undefined {
  const all = [headers.authorization, headers.cookie, headers['x-api-key'], user, raw?.user];
  return all.some((credential) => credential !== undefined) ? all : undefined;
}

/** Tells the callers of one route or resolver apart. */
export class Identity {
  private hasWarned = false;

  constructor(private readonly site: ReaderSite) {}

  /**
   * @param request What the `identity` option is given.
   * @param users Whatever else says who the caller is.
   * @param view What the answer depends on besides the caller and the arguments.
   * @returns A text that holds no secret, or `undefined` if the caller cannot be told from others.
   */
  of(self: object, request: unknown, users?: unknown[], view?: unknown): string | undefined {
    const caller = this.callerOf(self, request as HttpRequest | undefined, users);
    if (caller === undefined) return undefined;
    // Anonymous callers of one host are common, and have nothing to hide.
    if (typeof caller === 'string' && view === undefined) return `@${caller}`;
    try {
      return digest(signature([caller, view], this.site.types));
    } catch (error) {
      if (!(error instanceof KeyEncodingError)) throw error;
      this.warn('its user or context cannot be made into a key');
      return undefined;
    }
  }

  /** The host alone, or a list of all that tells the caller apart. */
  private callerOf(
    self: object,
    request: HttpRequest | undefined,
    users: unknown[] | undefined,
  ): string | unknown[] | undefined {
    const { identity, public: isPublic } = this.site.routeOptions;
    if (identity) {
      const caller: unknown = identity.call(self, request) ?? '';
      if (caller instanceof Promise) throw this.site.error('`identity` must not return a promise.');
      return caller === '' ? undefined : [caller];
    }

    const host = hostOf(request);
    if (isPublic) return host ?? '';
    if (!request || host === undefined) {
      this.warn('it came with no HTTP request that has a Host header');
      return undefined;
    }
    const credentials = credentialsOf(request);
    return credentials || users ? [host, credentials, users] : host;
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
