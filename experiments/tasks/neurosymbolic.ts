/** Two tasks from the neuro-symbolic literature, on short trajectories of handwritten digits. */
import { layers, reshape } from "../../src/autodiff/index.ts";
import { check, type Example, type FrameNetwork } from "../../src/index.ts";
import { Random } from "../../src/random.ts";
import type { Frames, Pictures, Splits } from "../images.ts";
import { repeat, type Task } from "./task.ts";

const DIGITS = repeat(10, (digit) => digit);
const SUMS_A_TRAJECTORY = 3;

const DIGIT_NETWORK = layers.sequential(layers.dense(128, { activation: "relu" }), layers.dense(10));

/** One network reads both digits of a frame. */
export const SHARED_DIGITS: FrameNetwork<ReturnType<typeof DIGIT_NETWORK.init>> = {
  init: ([, height, width], random) => DIGIT_NETWORK.init([height * width], random),
  apply: (parameters, x) => reshape(DIGIT_NETWORK.apply(parameters, reshape(x, [2 * x.shape[0], -1])), [-1, 20]),
};

/** Each frame is two digits, of which only the sum is known. */
export function addition({ train, test }: Splits, trajectories: number, seed: number): Task {
  const random = new Random(seed);
  const pairsOf = (pictures: Pictures, count: number): { frames: Frames; pairs: number[][] } => {
    const pairs = repeat(count, () => [random.below(10), random.below(10)]);
    const { data, shape } = pictures.draw(pairs.flat(), random);
    return { frames: { data, shape: [count, 2, ...shape.slice(1), 1] }, pairs };
  };
  const sumIs = (sum: number): string =>
    DIGITS.filter((a) => DIGITS.includes(sum - a))
      .map((a) => `(a${a} & b${sum - a})`)
      .join(" | ");
  const examples = repeat(trajectories, () => {
    const { frames, pairs } = pairsOf(train, SUMS_A_TRAJECTORY);
    return { frames, satisfies: pairs.map(([a, b], t) => `${"X ".repeat(t)}(${sumIs(a + b)})`).join(" & ") };
  });
  const { frames, pairs } = pairsOf(test, 2000);
  return {
    vocabulary: ["a", "b"].map((side) => ({ exclusive: DIGITS.map((digit) => `${side}${digit}`) })),
    examples,
    test: { frames, labels: pairs.map(([a, b]) => [`a${a}`, `b${b}`]) },
  };
}

export interface Pattern {
  readonly formula: string;
  readonly steps: number;
}

/** Over whether a digit is even, is 7 or more, and is 3 or less. */
export const PATTERNS: readonly Pattern[] = [
  { formula: "F(even & large & X F(small & !even))", steps: 8 },
  { formula: "G(large -> F(small & even))", steps: 8 },
  { formula: "!(large & even) U (small & X even)", steps: 8 },
];

/** As many sequences that satisfy a formula as violate it, and new `sequences` to tell apart. */
export function positivesAndNegatives(
  { train, test }: Splits,
  { formula, steps }: Pattern,
  count: number,
  seed: number,
): Omit<Task, "test"> & { sequences: { frames: Frames; holds: boolean }[] } {
  const random = new Random(seed);
  const vocabulary = { independent: ["even", "large", "small"] };
  const namesOf = (digit: number): string[] =>
    vocabulary.independent.filter((_, i) => [digit % 2 === 0, digit >= 7, digit <= 3][i]);
  const draw = (pictures: Pictures, holds: boolean): { frames: Frames; holds: boolean } => {
    for (;;) {
      const digits = repeat(steps, () => random.below(10));
      if (check({ satisfies: formula }, digits.map(namesOf), vocabulary) === Number(holds))
        return { frames: pictures.draw(digits, random), holds };
    }
  };
  const examples = repeat(count, (i): Example => {
    const { frames, holds } = draw(train, i % 2 === 0);
    return holds ? { frames, satisfies: formula } : { frames, violates: formula };
  });
  return { vocabulary, examples, sequences: repeat(400, (i) => draw(test, i % 2 === 0)) };
}
