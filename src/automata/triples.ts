import type { Budget } from "./limits.ts";

/** The work charged for storing a triple, so that the limit on work bounds memory too. */
const STORAGE_COST = 3;

export const NOTHING: Int32Array = new Int32Array(0);

export function hash(a: number, b: number, c: number): number {
  const mixed = (Math.imul(a, 0x9e3779b1) + Math.imul(b, 0x85ebca6b) + Math.imul(c, 0xc2b2ae35)) | 0;
  return mixed ^ (mixed >>> 15);
}

/** The entries in a block of memory that small tables share. */
const BLOCK = 1 << 18;
let block = new ArrayBuffer(0);
let taken = BLOCK;

/**
 * Zeros for a table that is needed only while compiling. A small formula would spend a third of its time allocating,
 * so small tables are cut from a shared block, which lives as long as any of them.
 */
export function scratch(length: number): Int32Array {
  if (length <= 16 || length > BLOCK / 8) return new Int32Array(length);
  if (taken + length > BLOCK) [block, taken] = [new ArrayBuffer(4 * BLOCK), 0];
  taken += length;
  return new Int32Array(block, 4 * (taken - length), length);
}

/** Runs `action` and then takes back the shared memory that it used, so none of its tables may be read afterwards. */
export function reusingScratch<T>(action: () => T): T {
  if (taken > BLOCK / 2) [block, taken] = [new ArrayBuffer(4 * BLOCK), 0];
  const [own, mark] = [block, taken];
  const result = action();
  new Int32Array(own).fill(0, mark, block === own ? taken : BLOCK);
  [block, taken] = [own, mark];
  return result;
}

/** A copy with room for at least `length` entries. */
export function grown(array: Int32Array, length: number): Int32Array {
  const larger = scratch(Math.max(length, 2 * array.length));
  larger.set(array);
  return larger;
}

/** Numbers distinct triples of integers 0, 1, 2, … in the order in which they are first seen (hash-consing). */
export class Triples {
  count = 0;
  readonly budget: Budget;
  /** Four entries a triple; the last is spare. */
  data: Int32Array;
  /** Open addressing: a triple's number plus one, or 0 for an empty slot. */
  #slots: Int32Array;

  /** There is room for `expected` triples before the tables first grow. */
  constructor(budget: Budget, expected = 0) {
    const capacity = 1 << (32 - Math.clz32(expected | 3));
    this.budget = budget;
    this.data = scratch(4 * capacity);
    this.#slots = scratch(2 * capacity);
  }

  intern(a: number, b: number, c: number): number {
    const data = this.data;
    const slots = this.#slots;
    const mask = slots.length - 1;
    let slot = hash(a, b, c) & mask;
    for (; slots[slot] !== 0; slot = (slot + 1) & mask) {
      const known = slots[slot] - 1;
      if (data[4 * known] === a && data[4 * known + 1] === b && data[4 * known + 2] === c) return known;
    }
    const id = this.count++;
    data[4 * id] = a;
    data[4 * id + 1] = b;
    data[4 * id + 2] = c;
    slots[slot] = id + 1;
    this.budget.spend(STORAGE_COST);
    if (4 * this.count === data.length) this.#grow();
    return id;
  }

  /** Keeps only what reading needs, in memory of its own. Nothing can be added afterwards. */
  seal(): void {
    this.data = this.data.slice(0, 4 * this.count);
    this.#slots = NOTHING;
  }

  #grow(): void {
    // Small tables grow faster, since allocating costs them more than memory does.
    const capacity = this.count * (this.count < 16 ? 16 : this.count < 16384 ? 4 : 2);
    const data = grown(this.data, 4 * capacity);
    const slots = scratch(2 * capacity);
    const mask = slots.length - 1;
    for (let id = 0; id < this.count; id++) {
      let slot = hash(data[4 * id], data[4 * id + 1], data[4 * id + 2]) & mask;
      while (slots[slot] !== 0) slot = (slot + 1) & mask;
      slots[slot] = id + 1;
    }
    this.data = data;
    this.#slots = slots;
  }
}
