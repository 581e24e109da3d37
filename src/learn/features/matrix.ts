import { forward } from "../../kernels/wasm/forward.ts";
import { sumOf } from "../../statistics.ts";
import type { Gaps } from "./gaps.ts";

/** [rows, ...the shape of one], row by row. */
export interface Matrix extends Gaps {
  readonly data: Float32Array;
  readonly shape: readonly number[];
}

/** With `isLasting`, `b` never changes, and a copy of it is kept for later calls. */
export function product(a: Matrix, b: Matrix, isLasting = false): Matrix {
  const shape = [a.shape[0], b.shape[1]];
  if (b.data.length === 0) return { data: new Float32Array(shape[0] * shape[1]), shape };
  const layer = { kind: "dense", weights: b.data, outputs: b.shape[1], relu: false } as const;
  return { data: forward([layer], a.data, { once: !isLasting }), shape };
}

export function transposed({ data, shape: [rows, columns] }: Matrix): Matrix {
  const turned = new Float32Array(data.length);
  for (let i = 0; i < rows; i++) for (let j = 0; j < columns; j++) turned[j * rows + i] = data[i * columns + j];
  return { data: turned, shape: [columns, rows] };
}

/** A view of rows [start, end). */
export function rowsOf({ data, shape: [, width], gaps }: Matrix, start: number, end: number): Matrix {
  const within = gaps?.flatMap((row) => (row > start && row < end ? row - start : []));
  return { data: data.subarray(start * width, end * width), shape: [end - start, width], gaps: within };
}

export function rowOf({ data, shape }: Matrix, row: number): Float32Array {
  return data.subarray(row * shape[1], (row + 1) * shape[1]);
}

/** Some arrays of whole rows of `width`, back to back. */
export function stacked(parts: readonly Float32Array[], width: number): Matrix {
  const data = new Float32Array(sumOf(parts.map(({ length }) => length)));
  let filled = 0;
  for (const part of parts) {
    data.set(part, filled);
    filled += part.length;
  }
  return { data, shape: [data.length / width, width] };
}

export function squaredDistance(a: Float32Array, b: Float32Array): number {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += (a[i] - b[i]) * (a[i] - b[i]);
  return total;
}
