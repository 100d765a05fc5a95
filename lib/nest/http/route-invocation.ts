import type { Invocation } from '../../engine/read/definition.js';
import type { Method } from '../binding/declaration.js';
import type { HttpRequest } from './identity.js';
import type { Reply } from './reply.js';

/** The request and the response that a handler might change. */
interface Live {
  reply: Reply;
  request: HttpRequest;
}

function stateOf({ reply, request }: Live): string {
  return reply.state() + JSON.stringify(request.session ?? null);
}

/**
 * A call of a route's handler. If the handler sets a status, a header or a cookie, or changes the
 * session, a hit would leave that out, so the result is private.
 */
export class RouteInvocation implements Invocation {
  private hadEffects = false;

  constructor(
    readonly self: object,
    readonly args: readonly unknown[],
    readonly inputs: readonly unknown[],
    readonly identity: string,
    private readonly handler: Method,
    private live: Live | undefined,
  ) {}

  readonly method = async (...args: unknown[]): Promise<unknown> => {
    const before = this.live && stateOf(this.live);
    try {
      return await this.handler.apply(this.self, args);
    } finally {
      if (this.live && stateOf(this.live) !== before) this.hadEffects = true;
    }
  };

  readonly isPrivate = (): boolean => this.hadEffects;

  /** Lets go of the request, since a background refresh may keep the invocation for long. */
  release(): void {
    this.live = undefined;
  }
}
