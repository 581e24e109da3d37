import { checkInteger } from "./options.ts";

/** A seeded stream of random numbers: Doty-Humphrey's 128-bit "small fast counting" generator. */
export class Random {
  /** The whole state. Copy it out and back in to resume a stream. */
  readonly state: Int32Array;

  constructor(seed: number) {
    checkInteger("seed", seed, 0);
    this.state = Int32Array.of(0x9e3779b9, seed, seed / 2 ** 32, 1);
    // Nearby seeds begin alike, so discard their first numbers.
    for (let i = 0; i < 16; i++) this.uint32();
  }

  uint32(): number {
    const s = this.state;
    const result = (s[0] + s[1] + s[3]++) | 0;
    s[0] = s[1] ^ (s[1] >>> 9);
    s[1] = s[2] + (s[2] << 3);
    s[2] = ((s[2] << 21) | (s[2] >>> 11)) + result;
    return result >>> 0;
  }

  /** In [0, 1). */
  uniform(): number {
    return this.uint32() / 2 ** 32;
  }

  /** A whole number in [0, count). */
  below(count: number): number {
    return Math.floor(this.uniform() * count);
  }

  /** A whole number from `least` to `most`, both included. */
  between(least: number, most: number): number {
    return least + this.below(most - least + 1);
  }

  /** Standard normal, by the Box–Muller transform. */
  normal(): number {
    return Math.sqrt(-2 * Math.log(1 - this.uniform())) * Math.cos(2 * Math.PI * this.uniform());
  }

  pick<T>(items: ArrayLike<T>): T {
    return items[this.below(items.length)];
  }

  /** An index, drawn in proportion to its weight. At least one weight must be positive. */
  weighted(weights: ArrayLike<number>): number {
    let total = 0;
    let chosen = -1;
    for (let i = 0; i < weights.length; i++) {
      total += weights[i];
      if (weights[i] > 0 && this.uniform() < weights[i] / total) chosen = i;
    }
    return chosen;
  }

  /** Shuffles in place. */
  shuffle<T extends { length: number; [index: number]: unknown }>(items: T): T {
    for (let i = items.length - 1; i > 0; i--) {
      const j = this.below(i + 1);
      [items[i], items[j]] = [items[j], items[i]];
    }
    return items;
  }
}
