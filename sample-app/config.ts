import type { CachingModuleOptions } from 'nestjs-breakwater';

export interface ShopConfig {
  host: string;
  port: number;
  /** Without it, the cache uses its embedded store. */
  redis?: CachingModuleOptions['redis'];
  /** Without it, the shop uses PGlite, in memory. */
  databaseUrl?: string;
}

/** Reads HOST, PORT, REDIS_URL and DATABASE_URL. An empty variable counts as unset. */
export function readConfig(env: NodeJS.ProcessEnv): ShopConfig {
  const read = (name: string): string | undefined => env[name]?.trim() || undefined;
  const port = read('PORT') ?? '3000';
  if (!/^\d+$/.test(port) || Number(port) > 65_535) {
    throw new Error(`PORT must be a number from 0 to 65535, not '${port}'`);
  }
  return {
    host: read('HOST') ?? '127.0.0.1',
    port: Number(port),
    redis: read('REDIS_URL'),
    databaseUrl: read('DATABASE_URL'),
  };
}
