import { HttpException } from '@nestjs/common';
import type { EngineSettings, OriginSettings } from '../../engine/settings.js';
import type { ModuleSettings } from './module.schema.js';
import { originSettings } from './shared.schema.js';

const ORIGIN: OriginSettings = {
  concurrency: 100,
  queue: 10_000,
  waitMs: 10_000,
  timeoutMs: 60_000,
  rate: undefined,
};

/** What the engine needs to know of the module's options, and of Nest. */
export function engineSettings(settings: ModuleSettings): EngineSettings {
  const local = typeof settings.local === 'object' ? settings.local : {};
  const { maxEntries = 10_000, maxBytes = 64 * 1024 * 1024, admission = 'frequency' } = local;
  return {
    reads: settings.mode === 'on',
    local: settings.local === false ? undefined : { maxEntries, maxBytes, admission },
    origin: originSettings(ORIGIN, settings.origin),
    membershipMs: settings.leases.membership,
    fenceMs: settings.leases.fence,
    fillLeaseMs: settings.leases.fill,
    sampleRate: settings.audit,
    meansAbsent: (error) => statusOf(error) === 404,
    meansRefused: (error) => statusOf(error) >= 400 && statusOf(error) < 500,
  };
}

function statusOf(error: unknown): number {
  return error instanceof HttpException ? error.getStatus() : 500;
}
