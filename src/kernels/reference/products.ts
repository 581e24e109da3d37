/** The reference's products, straight from their definitions. */
import type { FloatArray } from "../../arrays.ts";
import type {
  Convolution,
  MatrixChainOperands,
  MatrixChainResult,
  MatrixChainShape,
  Product,
  Windows,
} from "../backend.ts";

/** A bilinear map: y[i] is the sum of a[j] × b[k] over its terms (i, j, k). `lengths` are those of y, a and b. */
interface Terms {
  readonly lengths: readonly number[];
  each(visit: (...term: [number, number, number]) => void): void;
}

/** Array `target` of y, a and b from the other two: the map itself for 0, and an operand's gradient for 1 or 2. */
export function sumOfProducts(
  { lengths, each }: Terms,
  target: 0 | 1 | 2,
  first: FloatArray,
  second: FloatArray,
): Float64Array {
  const sums = new Float64Array(lengths[target]);
  const [left, right] = [0, 1, 2].filter((array) => array !== target);
  each((...term) => {
    sums[term[target]] += first[term[left]] * second[term[right]];
  });
  return sums;
}

export function productTerms({ batch, m, k, n, transposeA, transposeB }: Product): Terms {
  return {
    lengths: [batch * m * n, batch * m * k, batch * k * n],
    each(visit): void {
      for (let y = 0; y < batch * m * n; y++) {
        const [item, i, j] = [Math.floor(y / (m * n)), Math.floor(y / n) % m, y % n];
        for (let p = 0; p < k; p++) {
          visit(
            y,
            item * m * k + (transposeA ? p * m + i : i * k + p),
            item * k * n + (transposeB ? j * k + p : p * n + j),
          );
        }
      }
    },
  };
}

/** Visits each output position with each place in its window that lies on a pixel of the image, all as flat indices. */
function eachTap(
  { batch, rows, columns }: Windows,
  visit: (position: number, pixel: number, place: number) => void,
): void {
  for (let position = 0; position < batch * rows.output * columns.output; position++) {
    const line = Math.floor(position / columns.output);
    for (let place = 0; place < rows.window * columns.window; place++) {
      const y = (line % rows.output) * rows.stride - rows.padding + Math.floor(place / columns.window);
      const x = (position % columns.output) * columns.stride - columns.padding + (place % columns.window);
      if (y < 0 || y >= rows.input || x < 0 || x >= columns.input) continue;
      visit(position, (Math.floor(line / rows.output) * rows.input + y) * columns.input + x, place);
    }
  }
}

export function convolutionTerms(shape: Convolution): Terms {
  const { batch, rows, columns, channels, filters } = shape;
  return {
    lengths: [
      batch * rows.output * columns.output * filters,
      batch * rows.input * columns.input * channels,
      rows.window * columns.window * channels * filters,
    ],
    each: (visit) =>
      eachTap(shape, (position, pixel, place) => {
        for (let c = 0; c < channels; c++) {
          for (let f = 0; f < filters; f++) {
            visit(position * filters + f, pixel * channels + c, (place * channels + c) * filters + f);
          }
        }
      }),
  };
}

/** For each output, the indices of the inputs in its window. */
export function poolTerms(shape: Windows): number[][] {
  const windows: number[][] = [];
  eachTap(shape, (position, pixel) => {
    for (let c = 0; c < shape.channels; c++) {
      windows[position * shape.channels + c] ??= [];
      windows[position * shape.channels + c].push(pixel * shape.channels + c);
    }
  });
  return windows;
}

export function matrixChain(
  { start, matrices, end }: MatrixChainOperands<FloatArray>,
  { batch, steps, size, log }: MatrixChainShape,
): MatrixChainResult<FloatArray> {
  const part = (x: FloatArray, index: number, length: number): FloatArray =>
    x.subarray(index * length, (index + 1) * length);
  const times = (a: FloatArray, b: FloatArray, m: number, k: number, n: number): Float64Array =>
    sumOfProducts(productTerms({ batch: 1, m, k, n, transposeA: false, transposeB: false }), 0, a, b);
  const scaled = (x: FloatArray, factor: number): Float64Array => Float64Array.from(x, (value) => value * factor);

  const chains = Array.from({ length: batch }, (_, b) => {
    const alphas = [part(start, b, size)];
    const scales: number[] = [];
    for (let t = 0; t < steps; t++) {
      const alpha = times(alphas[t], part(matrices, b * steps + t, size * size), 1, size, size);
      scales.push(1 / ((log && Math.max(...alpha.map(Math.abs))) || 1));
      alphas.push(scaled(alpha, scales[t]));
    }
    return { alphas, scales, product: times(alphas[steps], part(end, b, size), 1, size, 1)[0] };
  });

  return {
    value: Float64Array.from(chains, ({ scales, product }) =>
      log ? scales.reduce((sum, scale) => sum - Math.log(scale), Math.log(Math.abs(product))) : product,
    ),
    gradient(upstream) {
      const [dStart, dMatrices, dEnd] = [start, matrices, end].map(({ length }) => new Float64Array(length));
      chains.forEach(({ alphas, scales, product }, b) => {
        const weight = log ? product && upstream[b] / product : upstream[b];
        dEnd.set(scaled(alphas[steps], weight), b * size);
        let beta = scaled(part(end, b, size), weight);
        for (let t = steps - 1; t >= 0; t--) {
          beta = scaled(beta, scales[t]);
          dMatrices.set(times(alphas[t], beta, size, 1, size), (b * steps + t) * size * size);
          beta = times(part(matrices, b * steps + t, size * size), beta, size, size, 1);
        }
        dStart.set(beta, b * size);
      });
      return { start: dStart, matrices: dMatrices, end: dEnd };
    },
  };
}
