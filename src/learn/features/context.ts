/** What lies around a step: the means of its neighbours at distances 1, 2–3, 4–7 and so on, on each side. */
import type { Matrix } from "./matrix.ts";

export interface ContextShape {
  /** How many of a step's first features are averaged. */
  readonly features: number;
  /** The number of distances. The farthest neighbour is 2^scales − 1 steps away. */
  readonly scales: number;
}

export function contextWidth(width: number, { features, scales }: ContextShape): number {
  return width + 2 * scales * features;
}

/** Fills `sums` [steps + 1, features] from its first row on, by adding the first features of each step in turn. */
export function accumulate({ data, shape }: Matrix, sums: Float64Array, features: number): Float64Array {
  const width = shape[1];
  for (let t = 0; t < shape[0]; t++) {
    for (let i = 0; i < features; i++) sums[(t + 1) * features + i] = sums[t * features + i] + data[t * width + i];
  }
  return sums;
}

/** Serves steps with their context. Beyond an end or a gap, a recording is taken to repeat the step beside it. */
export class Context {
  readonly width: number;
  readonly #steps: Matrix;
  readonly #shape: ContextShape;
  /** [steps + 1, features]: the sums of the steps before each. */
  readonly #sums: Float64Array;
  /** For each step, the number of gaps before it. */
  readonly #passed?: Int32Array;

  constructor(steps: Matrix, shape: ContextShape, sums?: Float64Array) {
    const { features } = shape;
    this.#steps = steps;
    this.#shape = shape;
    this.#sums = sums ?? accumulate(steps, new Float64Array((steps.shape[0] + 1) * features), features);
    this.width = contextWidth(steps.shape[1], shape);
    const { gaps } = steps;
    if (gaps?.length) this.#passed = new Int32Array(steps.shape[0]);
    for (const [i, step] of gaps?.entries() ?? []) this.#passed?.fill(i + 1, step, gaps?.[i + 1]);
  }

  /** Writes step `t` of the recording [first, limit) and its context to `out`, from `at`. */
  write(t: number, first: number, limit: number, out: Float32Array, at: number): void {
    const { data, shape, gaps } = this.#steps;
    const passed = this.#passed?.[t] ?? 0;
    const start = passed > 0 && gaps ? Math.max(first, gaps[passed - 1]) : first;
    const end = gaps && passed < gaps.length ? Math.min(limit, gaps[passed]) : limit;
    const { features, scales } = this.#shape;
    const sums = this.#sums;
    const width = shape[1];
    for (let i = 0; i < width; i++) out[at + i] = data[t * width + i];
    for (let side = 0, to = at + width; side < 2 * scales; side++, to += features) {
      const size = 1 << (side >> 1);
      const from = side & 1 ? t + size : t - 2 * size + 1;
      const low = Math.min(end, Math.max(start, from));
      const high = Math.min(end, Math.max(start, from + size));
      const share = 1 / size;
      for (let i = 0; i < features; i++) out[to + i] = (sums[high * features + i] - sums[low * features + i]) * share;
      if (high - low === size) continue;
      const edge = (side & 1 ? end - 1 : start) * width;
      for (let i = 0; i < features; i++) out[to + i] += data[edge + i] * (1 - (high - low) * share);
    }
  }
}
