/** How long something took. Percentiles are within 10%, and 0 while `count` is. */
export interface Latency {
  count: number;
  meanMs: number;
  p50Ms: number;
  p95Ms: number;
  p99Ms: number;
}

/** Durations in a form that can be added up across instances, which percentiles cannot. */
export interface Histogram {
  totalMs: number;
  /** How many durations fell in each bucket. Empty buckets are left out. */
  buckets: Record<number, number>;
}

const BUCKETS_PER_DOUBLING = 4;
const SHORTEST_MS = 0.01;

/** A histogram of no durations. */
export function emptyHistogram(): Histogram {
  return { totalMs: 0, buckets: {} };
}

/** Adds one duration. */
export function record(histogram: Histogram, ms: number): void {
  const bucket = Math.round(Math.log2(Math.max(ms / SHORTEST_MS, 1)) * BUCKETS_PER_DOUBLING);
  histogram.totalMs += ms;
  histogram.buckets[bucket] = (histogram.buckets[bucket] ?? 0) + 1;
}

/** The durations of several histograms together. */
export function mergeHistograms(histograms: readonly Histogram[]): Histogram {
  const merged = emptyHistogram();
  for (const { totalMs, buckets } of histograms) {
    merged.totalMs += totalMs;
    for (const [bucket, count] of Object.entries(buckets)) {
      merged.buckets[Number(bucket)] = (merged.buckets[Number(bucket)] ?? 0) + count;
    }
  }
  return merged;
}

/** A histogram's mean and percentiles. */
export function latencyOf({ totalMs, buckets }: Histogram): Latency {
  // Keys that are whole numbers come in ascending order.
  const counts = Object.entries(buckets);
  const count = counts.reduce((sum, [, each]) => sum + each, 0);
  const percentile = (share: number): number => {
    let seen = 0;
    const bucket = counts.find(([, each]) => (seen += each) >= share * count)?.[0];
    return bucket ? rounded(SHORTEST_MS * 2 ** (Number(bucket) / BUCKETS_PER_DOUBLING)) : 0;
  };
  const meanMs = count === 0 ? 0 : rounded(totalMs / count);
  return {
    count,
    meanMs,
    p50Ms: percentile(0.5),
    p95Ms: percentile(0.95),
    p99Ms: percentile(0.99),
  };
}

function rounded(ms: number): number {
  return Number(ms.toPrecision(3));
}
