import { Random } from "./random.ts";

/** At most `count` of the items, drawn the same way each time. */
export function someOf<T>(items: readonly T[], count: number): T[] {
  return new Random(0).shuffle([...items]).slice(0, count);
}

export function quantile(numbers: ArrayLike<number>, share: number): number {
  return Float64Array.from(numbers).sort()[Math.floor(share * numbers.length)];
}

export function sumOf(numbers: ArrayLike<number>): number {
  let total = 0;
  for (let i = 0; i < numbers.length; i++) total += numbers[i];
  return total;
}

export function meanOf(numbers: ArrayLike<number>): number {
  return sumOf(numbers) / numbers.length;
}

/** The share of `others` that `x` exceeds, with ties as halves. */
export function rankOf(x: number, others: readonly number[]): number {
  return meanOf(others.map((other) => (x === other ? 0.5 : Number(x > other))));
}

/** Which of the `size` numbers from `start` is the largest. */
export function argmax(numbers: ArrayLike<number>, start = 0, size = numbers.length): number {
  let best = 0;
  for (let i = 1; i < size; i++) if (numbers[start + i] > numbers[start + best]) best = i;
  return best;
}

/** The column of the largest number in each row of `width`. */
export function argmaxRows(rows: ArrayLike<number>, width: number): Int32Array {
  const columns = new Int32Array(rows.length / width);
  for (let row = 0; row < columns.length; row++) columns[row] = argmax(rows, row * width, width);
  return columns;
}

/** Turns each row of `width` log scores, times `scale`, into probabilities, in place. */
export function softmaxRows(rows: Float32Array, width: number, scale = 1): Float32Array {
  for (let at = 0; at < rows.length; at += width) {
    const top = rows[at + argmax(rows, at, width)];
    let total = 0;
    for (let k = at; k < at + width; k++) {
      rows[k] = Math.exp(scale * (rows[k] - top));
      total += rows[k];
    }
    for (let k = at; k < at + width; k++) rows[k] /= total;
  }
  return rows;
}

export function range(count: number): number[] {
  return Array.from({ length: count }, (_, i) => i);
}

/** log(eᵃ + eᵇ) */
export function logAdd(a: number, b: number): number {
  const larger = Math.max(a, b);
  return larger === -Infinity ? larger : larger + Math.log1p(Math.exp(Math.min(a, b) - larger));
}

/** Wilson's interval for a share of some independent trials, reaching `z` standard deviations each way. */
export function wilson(share: number, trials: number, z: number): [low: number, high: number] {
  const scale = 1 + z ** 2 / trials;
  const centre = (share + z ** 2 / (2 * trials)) / scale;
  const reach = (z * Math.sqrt((share * (1 - share)) / trials + (z / (2 * trials)) ** 2)) / scale;
  return [Math.max(0, Math.min(share, centre - reach)), Math.min(1, Math.max(share, centre + reach))];
}
