import type { Origin } from '../instance/origin.js';
import type { Shape, Value } from '../values.js';

export interface Address {
  host: string;
  port: number;
}

/** The way into our cache that a row times. */
export type Via =
  'plain' | 'service' | 'number-key' | 'object-key' | 'variant' | 'tag' | 'ten-tags' | 'bloom';

/** How a row wants its subject configured. */
export interface Setup {
  /** The file in this folder. It is imported on demand, so a process holds one library only. */
  subject:
    | 'breakwater'
    | 'breakwater-route'
    | 'bentocache'
    | 'layered-loader'
    | 'cache-manager'
    | 'cache-interceptor'
    | 'bare-get'
    | 'bare-mget'
    | 'bare-route';
  shape: Shape;
  /** Where hits come from. Ours keeps Redis and its protocol on for 'memory' too. */
  tier: 'memory' | 'redis' | 'both';
  store?: 'embedded' | 'cluster';
  via?: Via;
  frozen?: boolean;
  autoPipelining?: boolean;
  platform?: 'express' | 'fastify';
  /** How long a load or an update takes. */
  originMs?: number;
  /** A folder that holds the rows' versions, for instances that share an origin. */
  database?: string;
}

export interface Surroundings {
  redis: Address;
  cluster?: Address[];
  origin: Origin;
}

/** A cache under test. Each has the abilities that its rows call for. */
export interface Subject {
  read?: (key: string) => Promise<unknown>;
  readMany?: (keys: string[]) => Promise<unknown[]>;
  write?: (key: string, update: () => Promise<void>) => Promise<unknown>;
  invalidate?: (what: 'tag' | 'cache') => Promise<unknown>;
  warm?: (entries: () => Iterable<[string, Value]>) => Promise<unknown>;
  /** Where it serves `GET /items/:id`. */
  port?: number;
}

export type OpenSubject = (setup: Setup, surroundings: Surroundings) => Subject | Promise<Subject>;

/** Five minutes, our default, and room for as many entries in memory as our default has. */
export const TTL = 300_000;
export const MAX_ENTRIES = 10_000;
