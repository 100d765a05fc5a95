import type { ServerResponse } from 'node:http';

export const JSON_TYPE = 'application/json; charset=utf-8';

/** A stored value as the body of a response. */
export class Rendition {
  constructor(
    readonly body: string | Buffer,
    readonly etag: string | undefined,
  ) {}
}

/** What every platform's response has in common. */
export type NativeResponse = Pick<ServerResponse, 'statusCode' | 'getHeader' | 'getHeaders'>;

/** A response under way, on any HTTP platform. */
export interface Reply {
  readonly response: NativeResponse;
  /** Sets a header, unless the response has gone out already. */
  setHeader(name: string, value: string): void;
  /** A text that changes when the status, a header or a cookie does. */
  state(): string;
  /** Whether the platform would turn equal values into equal bytes, on this request as on others. */
  rendersPlainly(): boolean;
  /** The bytes that the platform would send for a value. */
  render(value: object): Rendition | undefined;
}

/** A response of Node's own, which no platform is known to serialise. */
export class NodeReply<Response extends ServerResponse = ServerResponse> implements Reply {
  constructor(readonly response: Response) {}

  setHeader(name: string, value: string): void {
    if (!this.response.headersSent) this.response.setHeader(name, value);
  }

  state(): string {
    const { statusCode, statusMessage, headersSent } = this.response;
    return JSON.stringify([statusCode, statusMessage, headersSent, this.response.getHeaders()]);
  }

  rendersPlainly(): boolean {
    return false;
  }

  render(_value: object): Rendition | undefined {
    return undefined;
  }
}
