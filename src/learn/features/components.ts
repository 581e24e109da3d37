/** Principal components, which stand for wide frames where every frame of a data set must be at hand. */
import { Random } from "../../random.ts";
import { type Matrix, product, transposed } from "./matrix.ts";

const ITERATIONS = 6;

/** [features, count]: orthonormal directions in which the rows of `sample` vary most, by subspace iteration. */
export function principalComponents(sample: Matrix, count: number): Matrix {
  const [rows, width] = sample.shape;
  const mean = new Float64Array(width);
  for (let i = 0; i < sample.data.length; i++) mean[i % width] += sample.data[i] / rows;
  const centred = { data: sample.data.map((x, i) => x - mean[i % width]), shape: sample.shape };
  const across = transposed(centred);
  const random = new Random(0);
  let directions: Matrix = { data: new Float32Array(count * width).map(() => random.normal()), shape: [count, width] };
  for (let i = 0; i < ITERATIONS; i++) directions = orthonormalise(product(product(directions, across), centred));
  return transposed(directions);
}

/** Gram–Schmidt on the rows, in place. A row that the earlier ones span becomes 0. */
function orthonormalise(matrix: Matrix): Matrix {
  const { data, shape } = matrix;
  const [count, width] = shape;
  const dot = (a: number, b: number): number => {
    let total = 0;
    for (let i = 0; i < width; i++) total += data[a * width + i] * data[b * width + i];
    return total;
  };
  for (let row = 0; row < count; row++) {
    const before = dot(row, row);
    for (let earlier = 0; earlier < row; earlier++) {
      const shared = dot(row, earlier);
      for (let i = 0; i < width; i++) data[row * width + i] -= shared * data[earlier * width + i];
    }
    const after = dot(row, row);
    const scale = after > 1e-10 * before ? 1 / Math.sqrt(after) : 0;
    for (let i = 0; i < width; i++) data[row * width + i] *= scale;
  }
  return matrix;
}
