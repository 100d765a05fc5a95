import type { Answer, Outcome } from '../../engine/read/answer.js';

const CACHE = 'breakwater';

/** The RFC 9211 parameters of each outcome. */
const STATUS: Readonly<Record<Outcome, string>> = {
  memory: `${CACHE}; hit; detail=memory`,
  store: `${CACHE}; hit; detail=store`,
  stale: `${CACHE}; hit; detail=stale`,
  rejected: `${CACHE}; hit; detail=rejected`,
  loaded: `${CACHE}; fwd=miss`,
  merged: `${CACHE}; fwd=miss; collapsed`,
  fenced: `${CACHE}; fwd=bypass; detail=fenced`,
  unavailable: `${CACHE}; fwd=bypass; detail=unavailable`,
  bypassed: `${CACHE}; fwd=bypass`,
};

/** The `Cache-Status` of a request that did not use the cache. */
export const BYPASSED = STATUS.bypassed;

/** The `Cache-Status` of a list whose items each came their own way. */
export const ASSEMBLED = `${CACHE}; detail=assembled`;

function seconds(ms: number): number {
  return Math.floor(ms / 1000);
}

/** The `Cache-Status` that says where an answer came from. */
export function cacheStatus({ outcome, freshFor }: Answer): string {
  if (freshFor <= 0) return STATUS[outcome];
  return `${STATUS[outcome]}${outcome === 'loaded' ? '; stored' : ''}; ttl=${seconds(freshFor)}`;
}

/** Whether a response's `Cache-Status` comes from a cached route. */
export function isOurCacheStatus(header: unknown): boolean {
  return typeof header === 'string' && header.startsWith(`${CACHE};`);
}

/** A `Cache-Control` that lets no copy outlive the entry. What is not stored may not be kept. */
export function cacheControl(answer: Answer, longestMs: number, isShared: boolean): string {
  if (answer.storedAt === undefined) return 'no-store';
  const maxAge = seconds(Math.min(Math.max(answer.freshFor, 0), longestMs));
  return `${isShared ? 'public' : 'private'}, max-age=${maxAge}`;
}
