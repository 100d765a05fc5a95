import type { Cache } from '../cache.js';
import { FrequencySketch } from './frequency-sketch.js';

/** How many of each cache's entries count as its hottest. */
const LEADERS = 32;
/** Fewer recent reads than this make no entry hot, however quiet the others are. */
const LEAST_HOT_COUNT = 50;

/** An entry whose reads are counted. */
export interface Counted {
  readonly cache: Cache;
  /** Its key's id. */
  readonly id: string;
  readonly hash: number;
}

interface Ranking {
  leaders: Map<number, { id: string; count: number }>;
  /** No count below this gets among the leaders. */
  threshold: number;
}

/** How often entries were read lately. It decides what stays in memory, and what is hot. */
export class Popularity {
  private readonly sketch: FrequencySketch;
  private readonly rankings = new Map<Cache, Ranking>();
  private sinceDecay = 0;

  constructor(capacity: number) {
    this.sketch = new FrequencySketch(capacity);
  }

  record({ cache, id, hash }: Counted, reads: number): void {
    const count = this.sketch.add(hash, reads);
    if (count >= LEAST_HOT_COUNT) this.rank(cache, id, hash, count);
    if (++this.sinceDecay >= 4 * this.sketch.width) this.decay();
  }

  frequency({ hash }: Counted): number {
    return this.sketch.estimate(hash);
  }

  isHot({ cache, hash }: Counted): boolean {
    return this.rankings.get(cache)?.leaders.has(hash) ?? false;
  }

  /** A cache's hottest keys, hottest first, with their decaying counts of reads. */
  hottest(cache: Cache): { key: string; reads: number }[] {
    const byKey = new Map<string, number>();
    for (const { id, count } of this.rankings.get(cache)?.leaders.values() ?? []) {
      byKey.set(id, (byKey.get(id) ?? 0) + count);
    }
    return [...byKey].map(([key, reads]) => ({ key, reads })).sort((a, b) => b.reads - a.reads);
  }

  /** Halves every count, so that the past fades. */
  decay(): void {
    this.sinceDecay = 0;
    this.sketch.halve();
    for (const ranking of this.rankings.values()) {
      ranking.threshold = 0;
      for (const [hash, leader] of ranking.leaders) {
        leader.count >>>= 1;
        if (leader.count < LEAST_HOT_COUNT) ranking.leaders.delete(hash);
      }
    }
  }

  private rank(cache: Cache, id: string, hash: number, count: number): void {
    let ranking = this.rankings.get(cache);
    if (!ranking) this.rankings.set(cache, (ranking = { leaders: new Map(), threshold: 0 }));
    if (count <= ranking.threshold) return;
    const { leaders } = ranking;
    leaders.set(hash, { id, count });
    if (leaders.size <= LEADERS) return;
    const [coldest, last] = [...leaders].reduce((a, b) => (b[1].count < a[1].count ? b : a));
    leaders.delete(coldest);
    ranking.threshold = last.count;
  }
}
