import { type ArrayInput, type ArrayOutput, type FloatArray, showShape } from "../arrays.ts";
import type { Pfsa } from "../automata/pfsa.ts";
import { holds, type ResolvedVocabulary, resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { type Claim, lowerClaim, showClaim, whyImpossible } from "../gltl/claim.ts";
import { type LogProbabilities, likeliestPath, logProbabilitiesOf } from "../kernels/paths.ts";
import { toNdarray } from "../ndarrays.ts";
import { checkKeys } from "../options.ts";
import { score } from "../score.ts";
import { readScoreOptions, type ScoreRequest } from "../score-request.ts";
import { sumOf } from "../statistics.ts";
import { Filter } from "./filter.ts";

export interface ExplainOptions {
  readonly vocabulary: Vocabulary;
  readonly claim: Claim;
  /** [T, C], as for `score`. */
  readonly logits?: ArrayInput;
  /** In place of `logits`. */
  readonly probs?: ArrayInput;
  /** Steps a second, for a claim that has times with units. */
  readonly rate?: number;
}

export interface Explanation {
  /** log P(claim | frames) */
  readonly logP: number;
  /** The automaton whose states are meant. Its `labels` say what each stands for. */
  readonly pfsa: Pfsa;
  /** The propositions, in vocabulary order. */
  readonly names: readonly string[];
  /** [T, states]: P(state after step t | frames up to t). It does not assume the claim. */
  readonly states: ArrayOutput;
  /** [T, names]: P(the proposition holds at step t | all frames, claim). */
  readonly posteriors: ArrayOutput;
  /** The likeliest symbols and states together that meet the claim. */
  readonly viterbi: { readonly trace: string[][]; readonly states: number[]; readonly logP: number };
}

/** The gradient of log P is each value's posterior less its probability, for logits; for probs, that over the probability. */
function writePosteriors(
  { layout, propositions }: ResolvedVocabulary,
  probabilities: readonly Float64Array[],
  gradient: FloatArray,
  fromProbs: boolean,
  step: number,
  posteriors: Float64Array,
): void {
  for (const proposition of propositions) {
    const { column, size, kind } = layout.variables[proposition.variable];
    const isJoint = proposition.kind === "joint";
    let total = 0;
    for (let value = isJoint ? 0 : proposition.value; value < (isJoint ? size : proposition.value + 1); value++) {
      const p = probabilities[proposition.variable][value];
      const slope = gradient[step * layout.width + column + (kind === "sigmoid" ? 0 : value)];
      const scale = fromProbs ? p * (kind === "sigmoid" ? 1 - p : 1) : 1;
      if (holds(proposition, value)) total += p + (scale && scale * slope);
    }
    posteriors[step * propositions.length + proposition.index] = Math.min(1, Math.max(0, total));
  }
}

interface Sweep {
  readonly states: Float64Array;
  readonly posteriors: Float64Array;
  /** From a table, since Viterbi reads each step several times and the exponentials would cost more than it does. */
  readonly logsAt: LogProbabilities;
}

/** Goes through the steps once, for all that needs their probabilities. */
function sweep(pfsa: Pfsa, vocabulary: ResolvedVocabulary, { batch, rows }: ScoreRequest, gradient: FloatArray): Sweep {
  const { layout, input, lengths } = batch;
  const [steps] = lengths;
  const probabilities = layout.variables.map(({ size }) => new Float64Array(size));
  const read = logProbabilitiesOf(layout, rows, input, probabilities);
  const logs = read(0);
  const size = sumOf(logs.map(({ length }) => length));
  const filter = new Filter(pfsa);
  const { distribution } = filter;
  const [states, posteriors, table] = [pfsa.stateCount, vocabulary.names.length, size].map(
    (width) => new Float64Array(steps * width),
  );
  for (let step = 0, at = 0; step < steps; step++) {
    for (const own of read(step)) for (let k = 0; k < own.length; k++) table[at++] = own[k];
    filter.step(probabilities);
    states.set(distribution, step * distribution.length);
    writePosteriors(vocabulary, probabilities, gradient, input === "probs", step, posteriors);
  }
  const logsAt: LogProbabilities = (step) => {
    for (let v = 0, at = step * size; v < logs.length; v++) {
      const own = logs[v];
      for (let k = 0; k < own.length; k++) own[k] = table[at++];
    }
    return logs;
  };
  return { states, posteriors, logsAt };
}

/** The names that hold at each step, as arrays of the caller's own. */
function traceOf(vocabulary: ResolvedVocabulary, values: readonly number[][]): string[][] {
  const names = new Map([...new Set(values)].map((symbol) => [symbol, vocabulary.namesOf(symbol)]));
  return values.map((symbol) => (names.get(symbol) as string[]).slice());
}

/** Follows one trajectory through a claim's automaton. The posteriors and the Viterbi trace serve as frame labels. */
export function explain(options: ExplainOptions): Explanation {
  checkKeys("explain", options, ["vocabulary", "claim", "logits", "probs", "rate"]);
  const { claim, ...rest } = options;
  const vocabulary = resolveVocabulary(options.vocabulary);
  const lowered = lowerClaim(claim, vocabulary, options.rate);
  const request = readScoreOptions({ ...rest, claims: claim });
  const { batch, rows, shape } = request;
  if (shape.length !== 2) {
    throw new TempogradError("bad-shape", `explain takes one trajectory as [steps, columns], not ${showShape(shape)}.`);
  }
  const { logP, gradient } = score({
    ...rest,
    claims: claim,
    [batch.input]: { data: rows, shape },
    gradient: true,
    precision: "f64",
  });

  const steps = shape[0];
  const { pfsa } = lowered;
  const { names } = vocabulary;
  const { states, posteriors, logsAt } = sweep(pfsa, vocabulary, request, gradient.data);
  const path = likeliestPath(lowered.program, steps, logsAt);
  if (!path) {
    const ruledOut = `These ${batch.input} rule out every way to meet "${showClaim(lowered)}". Check the claim and the columns' order.`;
    throw new TempogradError("impossible-claim", whyImpossible(lowered, steps) ?? ruledOut);
  }
  return {
    logP: logP[0],
    pfsa,
    names,
    states: toNdarray(states, [steps, pfsa.stateCount]),
    posteriors: toNdarray(posteriors, [steps, names.length]),
    viterbi: {
      trace: traceOf(vocabulary, path.values),
      states: path.values.map((_, step) => lowered.states[path.states[step]]),
      logP: path.logP,
    },
  };
}
