import { digest, keyId } from '../codec/key.js';
import type { Cache } from '../engine/cache.js';

const FORMAT = 1;

/** What a worker needs to reload one entry. */
export interface Reload {
  key: unknown;
  scope: string | undefined;
}

/** Jobs with one id merge. */
export function jobId(id: string, scope: string | undefined): string {
  return scope === undefined ? id : `${id}:${digest(keyId(scope))}`;
}

/** A format version, then the key and the scope as a cached value would be. */
export function encodeReload({ codec }: Cache, { key, scope }: Reload): Buffer {
  return Buffer.concat([Buffer.of(FORMAT), codec.encode([key, scope])]);
}

/** Throws if the job is from a later release, or names a class that this process has not met. */
export function decodeReload({ codec }: Cache, payload: Buffer): Reload {
  if (payload[0] !== FORMAT)
    throw new Error(`The job has the unknown format ${String(payload[0])}`);
  const [key, scope] = codec.decode(payload.subarray(1)) as [unknown, string | undefined];
  return { key, scope };
}
