import { Random } from "../random.ts";

/** At most `count` of the items, drawn the same way each time. */
export function someOf<T>(items: readonly T[], count: number): T[] {
  return new Random(0).shuffle([...items]).slice(0, count);
}

export function quantile(numbers: readonly number[], share: number): number {
  return Float64Array.from(numbers).sort()[Math.floor(share * numbers.length)];
}

export function sumOf(numbers: readonly number[]): number {
  return numbers.reduce((a, b) => a + b, 0);
}

export function meanOf(numbers: readonly number[]): number {
  return sumOf(numbers) / numbers.length;
}

/** The share of `others` that `x` exceeds, with ties as halves. */
export function rankOf(x: number, others: readonly number[]): number {
  return meanOf(others.map((other) => (x === other ? 0.5 : Number(x > other))));
}
