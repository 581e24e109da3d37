import type { Budget } from "./limits.ts";
import { grown, NOTHING, scratch, uncleared } from "./scratch.ts";

/** The work charged for storing a triple, so that the limit on work bounds memory too. */
export const STORAGE_COST = 3;

export function hash(a: number, b: number, c: number): number {
  const mixed = (Math.imul(a, 0x9e3779b1) + Math.imul(b, 0x85ebca6b) + Math.imul(c, 0xc2b2ae35)) | 0;
  return mixed ^ (mixed >>> 15);
}

/** Small tables grow faster, since allocating costs them more than memory does. */
function nextCapacity(capacity: number): number {
  return capacity * (capacity < 16 ? 16 : capacity < 16384 ? 4 : 2);
}

/** Numbers distinct triples of integers 0, 1, 2, … in the order in which they are first seen (hash-consing). */
export class Triples {
  count = 0;
  readonly budget: Budget;
  /** Four entries a triple; the last is spare. */
  data: Int32Array;
  /** Open addressing: a triple's number plus one, or 0 for an empty slot, and then its hash. */
  #slots: Int32Array;
  #interned = 0;

  /** There is room for `expected` triples before the tables first grow. */
  constructor(budget: Budget, expected = 0) {
    const capacity = 1 << (32 - Math.clz32(expected | 3));
    this.budget = budget;
    this.data = uncleared(4 * capacity);
    this.#slots = scratch(Math.max(16, 2 * capacity));
  }

  intern(a: number, b: number, c: number): number {
    const data = this.data;
    const slots = this.#slots;
    const mask = slots.length - 1;
    const key = hash(a, b, c);
    let slot = (key << 1) & mask;
    for (; slots[slot] !== 0; slot = (slot + 2) & mask) {
      if (slots[slot + 1] !== key) continue;
      const known = slots[slot] - 1;
      if (data[4 * known] === a && data[4 * known + 1] === b && data[4 * known + 2] === c) return known;
    }
    this.budget.spend(STORAGE_COST);
    slots[slot] = this.count + 1;
    slots[slot + 1] = key;
    if (3 * ++this.#interned > mask) this.#rehash();
    return this.add(a, b, c);
  }

  /** Numbers a triple that `intern` will not find. The caller pays for it. */
  protected add(a: number, b: number, c: number): number {
    const at = 4 * this.count;
    if (at === this.data.length) this.data = grown(this.data, 4 * nextCapacity(this.count), uncleared);
    const { data } = this;
    data[at] = a;
    data[at + 1] = b;
    data[at + 2] = c;
    return this.count++;
  }

  /** Keeps only what reading needs, in memory of its own. Nothing can be added afterwards. */
  seal(): void {
    this.data = this.data.slice(0, 4 * this.count);
    this.#slots = NOTHING;
  }

  #rehash(): void {
    const old = this.#slots;
    const slots = scratch(2 * nextCapacity(old.length / 2));
    const mask = slots.length - 1;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from] === 0) continue;
      let slot = (old[from + 1] << 1) & mask;
      while (slots[slot] !== 0) slot = (slot + 2) & mask;
      slots[slot] = old[from];
      slots[slot + 1] = old[from + 1];
    }
    this.#slots = slots;
  }
}
