import * as v from 'valibot';
import { toMilliseconds } from '../../duration.js';
import type { OriginSettings } from '../../engine/settings.js';
import { delay, duration, field, flagOrOneOf, integer, number, oneOf, options } from './fields.js';

const origin = options({
  concurrency: v.optional(integer(1)),
  queue: v.optional(integer(0)),
  wait: v.optional(delay),
  rate: v.optional(number('a number of loads a second, above zero', (n) => n > 0 && n < Infinity)),
  timeout: v.optional(duration),
});

/** The fields of `EntryOptions`. */
export const entryFields = {
  absentTtl: v.optional(duration),
  jitter: v.optional(number('a share from 0 up to, but not including, 1', (n) => n >= 0 && n < 1)),
  staleWhileRevalidate: v.optional(delay),
  staleIfError: v.optional(delay),
  refreshAhead: v.optional(flagOrOneOf('background')),
  schemaVersion: v.optional(
    field('a string or a number', (value) =>
      typeof value === 'string' || typeof value === 'number' ? String(value) : undefined,
    ),
  ),
  origin: v.optional(origin),
};

/** The fields of `WriteOptions`. */
export const writeFields = {
  whenUnavailable: v.optional(oneOf('reject', 'proceed')),
  consistency: v.optional(oneOf('strong', 'eventual')),
  strategy: v.optional(oneOf('delete-then-update', 'queued')),
  settle: v.optional(delay),
};

/** The fields of `LockOptions`. */
export const lockFields = {
  wait: v.optional(delay),
  lease: v.optional(
    field('a duration from 100 ms to a day', (value) => {
      const ms = toMilliseconds(value) ?? 0;
      return ms >= 100 && ms <= 86_400_000 ? ms : undefined;
    }),
  ),
};

/** `base`, with the limits that `given` sets. */
export function originSettings(
  base: OriginSettings,
  given: v.InferOutput<typeof origin> = {},
): OriginSettings {
  return {
    concurrency: given.concurrency ?? base.concurrency,
    queue: given.queue ?? base.queue,
    waitMs: given.wait ?? base.waitMs,
    timeoutMs: given.timeout ?? base.timeoutMs,
    rate: given.rate ?? base.rate,
  };
}
