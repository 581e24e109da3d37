/** The reference's products, straight from their definitions. */
import type { FloatArray } from "../../arrays.ts";
import type { Convolution, Product, Windows } from "../backend.ts";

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
