/** The one source of chance in a run. */
export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed, 0x85ebca6b);
  }

  /** From 0 up to 1, as `Math.random`: a counter put through an integer hash. */
  readonly next = (): number => {
    let bits = (this.state = (this.state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };

  chance(share: number): boolean {
    return this.next() < share;
  }

  between(low: number, high: number): number {
    return low + (high - low) * this.next();
  }

  pick<T>(items: readonly T[]): T {
    return items[Math.floor(items.length * this.next())] as T;
  }

  /** Some of the items, and at least one. */
  some<T>(items: readonly T[], share: number): T[] {
    const chosen = items.filter(() => this.chance(share));
    return chosen.length > 0 ? chosen : [this.pick(items)];
  }

  /** Mostly a small part of `longest`, and now and then most of it. */
  delay(longest: number): number {
    return longest * (0.005 + this.next() ** 6);
  }
}
