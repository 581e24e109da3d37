/** What labels that the judging model did not see say about its accuracy and its confidence. */
import { range, sumOf } from "../../statistics.ts";
import { type Calibration, calibrated, logOdds } from "../model/confidence.ts";
import type { Accuracy, Estimate } from "../report.ts";

/** A model's answers on steps that it did not train on. Classes are numbered from 0. */
export interface Judgement {
  readonly classes: readonly (readonly string[])[];
  /** For every step: the class that it was given, and that class's probability. */
  readonly said: ArrayLike<number>;
  readonly probabilities: ArrayLike<number>;
  /** Labelled steps [start, end). Those of one stretch are far from independent, so it counts as one trial. */
  readonly stretches: readonly { readonly start: number; readonly end: number; readonly truth: number }[];
}

export interface Assessment {
  readonly accuracy: Accuracy;
  /** The share of all steps that are right, with each class as common as the model finds it. */
  readonly overall: Estimate;
  /** Each class's share of the steps, and its number of stretches. */
  readonly shares: readonly number[];
  readonly counts: readonly number[];
  readonly calibration: Calibration;
}

/** A 90% interval spans this many deviations each way. */
const Z = 1.645;
const STRATA = 3;

/** Wilson's interval, for a share that rests on the equivalent of `trials` independent ones. */
function estimateOf(estimate: number, trials: number, count: number): Estimate {
  const centre = (estimate + Z ** 2 / (2 * trials)) / (1 + Z ** 2 / trials);
  const reach = (Z * Math.sqrt((estimate * (1 - estimate)) / trials + (Z / (2 * trials)) ** 2)) / (1 + Z ** 2 / trials);
  return {
    estimate,
    low: Math.max(0, Math.min(estimate, centre - reach)),
    high: Math.min(1, Math.max(estimate, centre + reach)),
    count,
  };
}

/**
 * Each step's weight as a sample of its class. Moments may have been chosen for being hard, so the steps are split into
 * strata of equal size by the model's confidence, and the labels of each stratum count for as much as another's.
 */
function weigher(
  { said, probabilities, stretches }: Judgement,
  sizes: readonly number[],
  labelled: readonly number[],
): (t: number) => number {
  const spacing = Math.ceil(said.length / 2 ** 14);
  const sample = range(Math.ceil(said.length / spacing))
    .map((i) => i * spacing)
    .sort((a, b) => probabilities[a] - probabilities[b]);
  const total = sumOf(sample.map((t) => 1 / sizes[said[t]]));
  const bounds: number[] = [];
  let below = 0;
  for (const t of sample) {
    below += 1 / sizes[said[t]] / total;
    if (bounds.length < STRATA - 1 && below * STRATA >= bounds.length + 1) bounds.push(probabilities[t]);
  }
  const stratumOf = (t: number): number => sumOf(bounds.map((bound) => Number(probabilities[t] > bound)));
  const [expected, found] = [Array(STRATA).fill(0), Array(STRATA).fill(0)];
  for (const t of sample) expected[stratumOf(t)] += 1 / sizes[said[t]] / total;
  const present = labelled.filter(Boolean).length;
  for (const { start, end, truth } of stretches) {
    for (let t = start; t < end; t++) found[stratumOf(t)] += 1 / labelled[truth] / present;
  }
  const slack = 1 / stretches.length;
  return (t) => (expected[stratumOf(t)] + slack) / (found[stratumOf(t)] + slack);
}

/**
 * A model that is grown again without a third of a few labels is worse than the real one, and one that owes a little to
 * them flatters it. Two such judgements are mixed as in Efron's .632 estimator.
 */
function mixOf(strict: Assessment, lenient: Assessment): Assessment {
  const mix = (a: number, b: number): number => 0.632 * a + 0.368 * b;
  const mixed = <T extends Estimate>(a: Estimate | undefined, b: T): T =>
    a ? { ...b, estimate: mix(a.estimate, b.estimate), low: mix(a.low, b.low), high: Math.max(a.high, b.high) } : b;
  const classes = lenient.accuracy.classes.map((one) =>
    mixed(
      strict.accuracy.classes.find(({ names }) => `${names}` === `${one.names}`),
      one,
    ),
  );
  const [slope, intercept] = (["slope", "intercept"] as const).map((key) =>
    mix(strict.calibration[key], lenient.calibration[key]),
  );
  return {
    ...lenient,
    accuracy: { ...mixed(strict.accuracy, lenient.accuracy), classes },
    overall: mixed(strict.overall, lenient.overall),
    calibration: { slope, intercept },
  };
}

/** The interval reaches up by `optimism`, so that it holds the accuracy on the training recordings as well as on new ones. */
export function assess(judgements: readonly Judgement[], optimism = 0): Assessment | undefined {
  const [strict, lenient] = judgements.map(assessOne);
  if (!strict) return undefined;
  const { accuracy, ...rest } = lenient ? mixOf(strict, lenient) : strict;
  return { ...rest, accuracy: { ...accuracy, high: Math.min(1, accuracy.high + optimism) } };
}

function assessOne(judgement: Judgement): Assessment {
  const { classes, said, probabilities, stretches } = judgement;
  const zeros = (): number[] => classes.map(() => 0);
  const [sizes, labelled, counts, totals, rights, squares] = range(6).map(zeros);
  for (let t = 0; t < said.length; t++) sizes[said[t]]++;
  for (const { start, end, truth } of stretches) labelled[truth] += end - start;
  const weightOf = weigher(judgement, sizes, labelled);
  const answers: Answer[] = [];
  for (const { start, end, truth } of stretches) {
    let weight = 0;
    for (let t = start; t < end; t++) {
      const answer = { truth, isRight: said[t] === truth, probability: probabilities[t], weight: weightOf(t) };
      weight += answer.weight;
      rights[truth] += answer.isRight ? answer.weight : 0;
      answers.push(answer);
    }
    counts[truth]++;
    totals[truth] += weight;
    squares[truth] += weight ** 2;
  }
  const present = range(classes.length).filter((k) => counts[k] > 0);
  const trialsOf = (k: number): number => totals[k] ** 2 / squares[k];
  const pooled = (weights: readonly number[]): Estimate => {
    const total = sumOf(present.map((k) => weights[k]));
    const estimate = sumOf(present.map((k) => (weights[k] * rights[k]) / totals[k])) / total;
    return estimateOf(
      Math.min(1, estimate),
      total ** 2 / sumOf(present.map((k) => weights[k] ** 2 / trialsOf(k))),
      stretches.length,
    );
  };
  const each = present.map((k) => ({
    names: classes[k],
    ...estimateOf(Math.min(1, rights[k] / totals[k]), trialsOf(k), counts[k]),
  }));
  // A class has at least as many steps as are labelled so, even if the model never says it.
  const steps = sizes.map((size, k) => Math.max(size, labelled[k]));
  const shares = steps.map((size) => size / sumOf(steps));
  const weighted = answers.map((one) => ({
    ...one,
    weight: (one.weight * shares[one.truth] * stretches.length) / totals[one.truth],
  }));
  return {
    accuracy: { ...pooled(zeros().fill(1)), classes: each },
    overall: pooled(shares),
    shares,
    counts,
    calibration: fitCalibration(weighted),
  };
}

interface Answer {
  readonly truth: number;
  readonly isRight: boolean;
  readonly probability: number;
  readonly weight: number;
}

/** Logistic regression by Newton's method. A standard normal prior around no change keeps a few labels from deciding it. */
function fitCalibration(answers: readonly Answer[]): Calibration {
  let [slope, intercept] = [1, 0];
  for (let round = 0; round < 30; round++) {
    let [bySlope, byIntercept, slopes, both, intercepts] = [slope - 1, intercept, 1, 0, 1];
    for (const { isRight, probability, weight } of answers) {
      const [x, p] = [logOdds(probability), calibrated({ slope, intercept }, probability)];
      bySlope += weight * (p - Number(isRight)) * x;
      byIntercept += weight * (p - Number(isRight));
      // The floor keeps a step short where every answer is all but certain.
      const curvature = weight * Math.max(0.05, p * (1 - p));
      slopes += curvature * x * x;
      both += curvature * x;
      intercepts += curvature;
    }
    const determinant = slopes * intercepts - both ** 2;
    slope = Math.max(0.1, slope - (intercepts * bySlope - both * byIntercept) / determinant);
    intercept -= (slopes * byIntercept - both * bySlope) / determinant;
  }
  return { slope, intercept };
}
