import type { ModuleMetadata } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { CacheService, CachingModule, type CachingModuleOptions } from 'nestjs-breakwater';
import { CdcModule, type CdcOptions, CdcService } from 'nestjs-breakwater/cdc';
import type { Monitor } from '../../../lib/engine/monitor.js';
import { CACHE_MONITOR } from '../../../lib/nest/tokens.js';

export interface InstanceOptions extends CachingModuleOptions {
  cdc: CdcOptions;
  priceOf?: (id: number | string) => Promise<number | null>;
  providers?: ModuleMetadata['providers'];
}

/** Starts one instance of an application that caches prices. */
export async function startInstance({
  cdc,
  priceOf = async () => null,
  providers,
  ...caching
}: InstanceOptions) {
  const imports = [
    CachingModule.forRoot({ ttl: '1h', absentTtl: '1h', ...caching }),
    CdcModule.forRoot(cdc),
  ];
  const app = await Test.createTestingModule({ imports, providers }).compile();
  const monitor = app.get<Monitor>(CACHE_MONITOR);
  const reports: string[] = [];
  monitor.events.subscribe((event) => {
    if (event.type === 'problem' && event.source === 'cdc')
      reports.push(`${event.message}: ${event.error}`);
  });
  await app.init().catch(async (error: unknown) => {
    await app.close().catch(() => undefined);
    throw error;
  });
  const cache = app.get(CacheService);
  const prices = { find: (id: number | string) => cache.getOrLoad('price', id, priceOf) };
  return { app, monitor, reports, prices, cache, cdc: app.get(CdcService) };
}
