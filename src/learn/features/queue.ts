import type { FloatArray } from "../../arrays.ts";

/** The latest rows of an endless matrix. Rows keep the numbers that they have in the whole. */
export class Queue<A extends FloatArray> {
  readonly width: number;
  /** The rows [start, end) are held. */
  start = 0;
  end = 0;
  readonly #type: new (
    length: number,
  ) => A;
  #data: A;
  /** The row at which the data begins. */
  #first = 0;

  /** `start` is the number of its first row. */
  constructor(type: new (length: number) => A, width: number, start = 0) {
    this.start = this.end = this.#first = start;
    [this.#type, this.width, this.#data] = [type, width, new type(0)];
  }

  append(rows: ArrayLike<number>): void {
    const at = this.#grow(rows.length);
    this.#data.set(rows, at);
  }

  /** Adds rows with arbitrary contents, and gives a view of them. */
  extend(count: number): A {
    this.#grow(count * this.width);
    return this.rows(this.end - count);
  }

  /** A view of the rows [from, to), which lasts until the next `append`. */
  rows(from = this.start, to = this.end): A {
    return this.#data.subarray((from - this.#first) * this.width, (to - this.#first) * this.width) as A;
  }

  dropBefore(row: number): void {
    this.start = Math.max(this.start, Math.min(row, this.end));
  }

  copy(): Queue<A> {
    const copy = new Queue(this.#type, this.width, this.start);
    copy.append(this.rows());
    return copy;
  }

  /** Adds so many numbers, and gives where in the data they begin. */
  #grow(length: number): number {
    if ((this.end - this.#first) * this.width + length > this.#data.length) {
      const held = this.rows();
      const needed = held.length + length;
      // Half of the room stays free, so that moving the rows costs a constant for each.
      if (2 * needed > this.#data.length || 16 * needed < this.#data.length) this.#data = new this.#type(3 * needed);
      this.#data.set(held);
      this.#first = this.start;
    }
    this.end += length / this.width;
    return (this.end - this.#first) * this.width - length;
  }
}

/** A copy of a stream's state that can go its own way: whatever has a `copy` method is copied, and the rest is shared. */
export function forked<T extends object>(state: T): T {
  const entries = Object.entries(state).map(([key, value]) => [key, value?.copy?.() ?? value]);
  return Object.assign(Object.create(Object.getPrototypeOf(state)), Object.fromEntries(entries));
}
