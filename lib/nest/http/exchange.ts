import type { HttpRequest } from './identity.js';
import type { Reply } from './reply.js';

/**
 * The exchange travels among the request's host parameters, which Nest hands to a handler without
 * showing them to a pipe.
 */
export const EXCHANGE = Symbol.for('nestjs-breakwater:exchange');

/** One request to a cached route, as the interceptor and the lookup share it. */
export class Exchange {
  // Truly private, so that another decorator that logs its arguments prints no credentials.
  readonly #request: HttpRequest;
  readonly #reply: Reply;

  /** The `Cache-Control` to send if the request succeeds. */
  cacheControl: string | undefined;

  constructor(
    request: HttpRequest,
    reply: Reply,
    /** The function that Nest calls for this request. */
    readonly callback: unknown,
  ) {
    this.#request = request;
    this.#reply = reply;
    (request.hosts ??= {})[EXCHANGE] = this;
  }

  get reply(): Reply {
    return this.#reply;
  }

  get request(): HttpRequest {
    return this.#request;
  }

  /** Leaves the host parameters as they were. It is slow, so it is done only if they are looked at. */
  withdraw(): void {
    Reflect.deleteProperty(this.#request.hosts ?? {}, EXCHANGE);
  }
}
