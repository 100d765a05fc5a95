import type { Kind, Page } from './journal.js';

/**
 * With default options. A read may wait out a dead loader's fill lease of 3 s and a few timeouts
 * of 250 ms. A write has three steps of 2 s and a lease of 1 s, and repeats if its fence was lost.
 */
const DEADLINE_MS: Record<Kind, number> = { read: 5000, write: 14_000 };

/** What happened during one fault. */
export class Figures {
  reads = 0;
  writes = 0;
  loads = 0;
  stale = 0;
  /** Writes that were refused before their method ran, as an outage must refuse them. */
  refused = 0;
  /** Every other error. */
  readonly errors: string[] = [];
  readonly slowestMs: Record<Kind, number> = { read: 0, write: 0 };
  recoveryMs = 0;
  private readonly loadsBySecond = new Map<number, number>();

  constructor(public name: string) {}

  get peakLoads() {
    return Math.max(0, ...this.loadsBySecond.values());
  }

  /** The ways in which the promise was broken. */
  get failures() {
    const failures = [...new Set(this.errors)];
    if (this.stale > 0) failures.push(`${this.stale} stale reads`);
    if (this.reads === 0 || this.writes === 0) failures.push('no reads, or no writes');
    for (const kind of ['read', 'write'] as const) {
      const ms = Math.round(this.slowestMs[kind]);
      if (ms > DEADLINE_MS[kind]) failures.push(`a ${kind} took ${ms} ms`);
    }
    return failures.map((failure) => `${this.name}: ${failure}`);
  }

  add({ until, reads, writes, loads, errors, slowestMs }: Page) {
    this.reads += reads.length / 3;
    this.writes += writes.length / 3;
    this.loads += loads;
    const second = Math.floor(until / 1000);
    this.loadsBySecond.set(second, (this.loadsBySecond.get(second) ?? 0) + loads);
    for (const kind of ['read', 'write'] as const) {
      this.slowestMs[kind] = Math.max(this.slowestMs[kind], slowestMs[kind]);
      for (const name of errors[kind]) {
        if (kind === 'write' && name === 'CacheUnavailableError') this.refused++;
        else this.errors.push(`${name} in a ${kind}`);
      }
    }
  }
}

const COLUMNS: Record<string, (figures: Figures) => number> = {
  reads: (f) => f.reads,
  writes: (f) => f.writes,
  stale: (f) => f.stale,
  errors: (f) => f.errors.length,
  'refused writes': (f) => f.refused,
  'slowest read ms': (f) => f.slowestMs.read,
  'slowest write ms': (f) => f.slowestMs.write,
  'peak loads/s': (f) => f.peakLoads,
  'recovery ms': (f) => f.recoveryMs,
};

const TITLES = Object.keys(COLUMNS);

function line(name: string, cells: string[]) {
  const padded = cells.map((cell, i) => cell.padStart(Math.max(TITLES[i]!.length, i ? 6 : 10)));
  return `| ${[name.padEnd(45), ...padded].join(' | ')} |`;
}

export const count = (n: number) => Math.round(n).toLocaleString('en-US');

/** The head of a Markdown table. */
export const HEAD = `${line('fault', TITLES)}\n${line('---', Array(TITLES.length).fill('---:'))}`;

export function rowOf(figures: Figures) {
  return line(
    figures.name,
    Object.values(COLUMNS).map((column) => count(column(figures))),
  );
}
