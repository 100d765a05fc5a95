import { HttpException, HttpStatus } from '@nestjs/common';

/** The base of the errors that tell a client to try again later. Over HTTP they answer 503. */
export abstract class CacheError extends HttpException {
  protected constructor(message: string, cause?: unknown) {
    const status = HttpStatus.SERVICE_UNAVAILABLE;
    super(HttpException.createBody(message, 'Service Unavailable', status), status, { cause });
  }
}

/** Redis did not answer in time, or refused the command. `cause` has the detail. */
export class CacheUnavailableError extends CacheError {
  constructor(cause: unknown) {
    super('The cache is unavailable', cause);
  }
}

/** More loads of one cache are waiting than the `origin` limits allow. */
export class OriginOverloadedError extends CacheError {
  constructor(
    readonly cache: string,
    readonly limit: 'queue' | 'wait' | 'rate',
  ) {
    super(`Too many loads of "${cache}" are waiting (origin.${limit} exceeded)`);
  }
}

/** A load ran for longer than `origin.timeout`. */
export class LoadTimeoutError extends CacheError {
  constructor(
    readonly cache: string,
    timeoutMs: number,
  ) {
    super(`A load of "${cache}" took more than ${String(timeoutMs)} ms (origin.timeout)`);
  }
}

/** Someone else held the lock for the whole of `wait`. An outage is a `CacheUnavailableError`. */
export class LockTimeoutError extends CacheError {
  constructor(
    readonly resource: string,
    waitMs: number,
  ) {
    super(`The lock "${resource}" was still held after ${String(waitMs)} ms`);
  }
}

/** The reason of a lock's `signal`: its lease could not be renewed, so another may hold it. */
export class LockLostError extends CacheError {
  constructor(readonly resource: string) {
    super(`The lock "${resource}" was lost`);
  }
}
