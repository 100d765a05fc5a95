import type { OnApplicationShutdown, Provider } from '@nestjs/common';
import { type Clock, systemClock } from '../clock.js';
import { Monitor } from '../engine/monitor.js';
import { MemoryStore } from '../store/memory/memory-store.js';
import { type Client, isOwnClient, plainClient } from '../store/redis/connect.js';
import { RedisStore } from '../store/redis/redis-store.js';
import type { Store } from '../store/store.js';
import { EventLogger } from './event-logger.js';
import { type ModuleSettings, moduleSettings } from './options/module.schema.js';
import { Runtime } from './runtime.js';
import {
  CACHE_CLOCK,
  CACHE_MONITOR,
  CACHE_OPTIONS,
  CACHE_REDIS,
  CACHE_RUNTIME,
  CACHE_SETTINGS,
  CACHE_STORE,
} from './tokens.js';

/** The providers that make one app's `Runtime`. */
export const coreProviders: Provider[] = [
  { provide: CACHE_SETTINGS, inject: [CACHE_OPTIONS], useFactory: moduleSettings },
  { provide: CACHE_CLOCK, useValue: systemClock },
  { provide: CACHE_MONITOR, inject: [CACHE_CLOCK], useFactory: createMonitor },
  { provide: CACHE_REDIS, inject: [CACHE_SETTINGS], useFactory: createClient },
  {
    provide: CACHE_STORE,
    inject: [CACHE_SETTINGS, CACHE_MONITOR, CACHE_CLOCK],
    useFactory: createStore,
  },
  {
    provide: CACHE_RUNTIME,
    inject: [CACHE_SETTINGS, CACHE_STORE, CACHE_MONITOR, CACHE_CLOCK],
    useFactory: startRuntime,
  },
];

function createMonitor(clock: Clock): Monitor {
  const monitor = new Monitor();
  const logger = new EventLogger(clock);
  monitor.events.subscribe((event) => logger.log(event));
  return monitor;
}

/** The app's own client stays open at shutdown. One that is made here is closed. */
function createClient({ redis }: ModuleSettings): (Client & Partial<OnApplicationShutdown>) | null {
  if (!redis) return null;
  const client = plainClient(redis);
  if (isOwnClient(redis)) return client;
  // The store reports outages, and a command that fails still rejects.
  client.on('error', () => undefined);
  return Object.assign(client, { onApplicationShutdown: () => client.disconnect() });
}

/** The store that the module's options describe. It is not open yet. */
export function createStore(
  { redis, prefix = '', timeout, lock }: ModuleSettings,
  monitor: Monitor,
  clock: Clock,
): Store {
  if (!redis) return new MemoryStore(clock);
  return new RedisStore({
    client: plainClient(redis),
    lockClients: lock.servers?.map(plainClient),
    prefix,
    timeouts: { readMs: timeout.read, writeMs: timeout.write },
    observer: {
      failed: (error) => monitor.emit({ type: 'unavailable', error }),
      recovered: () => monitor.emit({ type: 'available' }),
    },
  });
}

async function startRuntime(
  settings: ModuleSettings,
  store: Store,
  monitor: Monitor,
  clock: Clock,
): Promise<Runtime> {
  try {
    const runtime = new Runtime(settings, store, monitor, clock);
    await runtime.engine.start();
    return runtime;
  } catch (error) {
    await store.close();
    throw error;
  }
}
