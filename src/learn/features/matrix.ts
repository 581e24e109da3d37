import { matmul, transpose } from "../../autodiff/index.ts";
import { sumOf } from "../../statistics.ts";

/** [rows, ...the shape of one], row by row. */
export interface Matrix {
  readonly data: Float32Array;
  readonly shape: readonly number[];
}

export function product(a: Matrix, b: Matrix): Matrix {
  const { data, shape } = matmul(a, b);
  return { data: data as Float32Array, shape };
}

export function transposed(matrix: Matrix): Matrix {
  const { data, shape } = transpose(matrix);
  return { data: data as Float32Array, shape };
}

/** A view of rows [start, end). */
export function rowsOf({ data, shape: [, width] }: Matrix, start: number, end: number): Matrix {
  return { data: data.subarray(start * width, end * width), shape: [end - start, width] };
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
