import type { ServerResponse } from 'node:http';
import { NodeReply, Rendition } from './reply.js';

/** The part of Express's response that the cache uses. */
export interface ExpressResponse extends ServerResponse {
  app: { response: object; settings: Record<string, unknown> };
}

/** Middleware that rewrites bodies does so by replacing one of these two. */
function replacesSending(target: object): boolean {
  return Object.hasOwn(target, 'json') || Object.hasOwn(target, 'send');
}

/** A response on Express, which answers conditional requests by itself. */
export class ExpressReply extends NodeReply<ExpressResponse> {
  override rendersPlainly(): boolean {
    const { response, settings } = this.response.app;
    if (settings['json replacer'] || settings['json spaces'] || settings['json escape'])
      return false;
    return !replacesSending(this.response) && !replacesSending(response);
  }

  override render(value: object): Rendition | undefined {
    // Text, because Nest's adapter would turn a Buffer into JSON.
    const body = JSON.stringify(value) as string | undefined;
    if (body === undefined) return undefined;
    const etagOf = this.response.app.settings['etag fn'] as
      ((body: Buffer) => string | undefined) | undefined;
    return new Rendition(body, etagOf?.(Buffer.from(body)));
  }
}
