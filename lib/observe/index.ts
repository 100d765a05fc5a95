export type { EntryState, Explanation, InvalidationCause } from './explanation.js';
export type { Activity, FleetInstance, FleetStats } from './fleet.js';
export type { Latency } from './latency.js';
export type { CacheFigures, CacheStats, HotKeyStats, InstanceStats } from './stats.js';
