import type { CachingModuleOptions } from 'nestjs-breakwater';

export interface ShopConfig {
  host: string;
  port: number;
  /** Without it, the cache uses its embedded store. */
  redis?: CachingModuleOptions['redis'];
  /** Without it, the shop uses PGlite, in memory. */
  databaseUrl?: string;
  /** Whether to follow PostgreSQL's log, so that plain SQL reaches the cache too. */
  changeCapture?: boolean;
}

/** The part of the configuration that says which servers the shop uses. */
export type Backends = Omit<ShopConfig, 'host' | 'port'>;

/** Reads HOST, PORT, REDIS_URL, DATABASE_URL and CHANGE_CAPTURE. An empty variable counts as unset. */
export function readConfig(env: NodeJS.ProcessEnv): ShopConfig {
  const read = (name: string): string | undefined => env[name]?.trim() || undefined;
  const port = read('PORT') ?? '3000';
  if (!/^\d+$/.test(port) || Number(port) > 65_535) {
    throw new Error(`PORT must be a number from 0 to 65535, not '${port}'`);
  }
  const databaseUrl = read('DATABASE_URL');
  const capture = read('CHANGE_CAPTURE') ?? 'off';
  const changeCapture = /^(on|true|1)$/i.test(capture);
  if (!changeCapture && !/^(off|false|0)$/i.test(capture)) {
    throw new Error(`CHANGE_CAPTURE must be on or off, not '${capture}'`);
  }
  if (changeCapture && !databaseUrl) {
    throw new Error('CHANGE_CAPTURE needs DATABASE_URL: a PostgreSQL with wal_level=logical');
  }
  return {
    host: read('HOST') ?? '127.0.0.1',
    port: Number(port),
    redis: read('REDIS_URL'),
    databaseUrl,
    changeCapture,
  };
}
