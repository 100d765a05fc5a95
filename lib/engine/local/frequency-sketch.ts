const SEEDS = [0x9e3779b1, 0x85ebca77, 0xc2b2ae3d, 0x27d4eb2f];
const SMALLEST_WIDTH = 2 ** 14;
const LARGEST_WIDTH = 2 ** 21;

/** A count-min sketch: estimates how often each hash was seen, in a fixed amount of memory. */
export class FrequencySketch {
  readonly width: number;
  private readonly counts: Uint32Array;
  private readonly shift: number;

  /** `capacity` is about how many hashes are worth telling apart. */
  constructor(capacity: number) {
    const wanted = 2 ** Math.ceil(Math.log2(4 * capacity));
    this.width = Math.min(Math.max(wanted, SMALLEST_WIDTH), LARGEST_WIDTH);
    this.shift = 32 - Math.log2(this.width);
    this.counts = new Uint32Array(SEEDS.length * this.width);
  }

  /** FNV-1a. */
  static hash(text: string): number {
    let hash = 0x811c9dc5 | 0;
    for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
    return hash ^ (hash >>> 15);
  }

  /** Never less than the true count. */
  estimate(hash: number): number {
    let least = Infinity;
    for (let row = 0; row < SEEDS.length; row++) {
      least = Math.min(least, this.counts[this.cell(row, hash)] ?? 0);
    }
    return least;
  }

  /** Gives the new estimate. Raising only the lowest cells keeps collisions from adding up. */
  add(hash: number, amount: number): number {
    const count = Math.min(this.estimate(hash) + amount, 0xffff_ffff);
    for (let row = 0; row < SEEDS.length; row++) {
      const cell = this.cell(row, hash);
      if ((this.counts[cell] ?? 0) < count) this.counts[cell] = count;
    }
    return count;
  }

  halve(): void {
    const { counts } = this;
    for (let i = 0; i < counts.length; i++) counts[i] = (counts[i] ?? 0) >>> 1;
  }

  private cell(row: number, hash: number): number {
    return row * this.width + (Math.imul(hash, SEEDS[row] ?? 0) >>> this.shift);
  }
}
