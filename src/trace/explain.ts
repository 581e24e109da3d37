import { type ArrayInput, type ArrayOutput, type FloatArray, showShape } from "../arrays.ts";
import type { Pfsa } from "../automata/pfsa.ts";
import { holds, type ResolvedVocabulary, resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { type Claim, lowerClaim, showClaim, whyImpossible } from "../gltl/claim.ts";
import { checkStateTable, likeliestPath, logProbabilitiesOf } from "../kernels/paths.ts";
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

/** From this many steps, `states` and `viterbi` wait until they are read. A shorter result is plain data, which prints well. */
const LEAST_DEFERRED = 1000;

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

/** Keeps what some arrays, one for each variable, hold at each step. */
class History {
  readonly #arrays: readonly Float64Array[];
  readonly #width: number;
  readonly #table: Float64Array;

  constructor(arrays: readonly Float64Array[], steps: number) {
    this.#arrays = arrays;
    this.#width = sumOf(arrays.map(({ length }) => length));
    this.#table = new Float64Array(steps * this.#width);
  }

  save(step: number): void {
    const table = this.#table;
    for (let v = 0, at = step * this.#width; v < this.#arrays.length; v++) {
      const own = this.#arrays[v];
      for (let k = 0; k < own.length; k++) table[at++] = own[k];
    }
  }

  restore(step: number): readonly Float64Array[] {
    const table = this.#table;
    for (let v = 0, at = step * this.#width; v < this.#arrays.length; v++) {
      const own = this.#arrays[v];
      for (let k = 0; k < own.length; k++) own[k] = table[at++];
    }
    return this.#arrays;
  }
}

interface Sweep {
  readonly posteriors: Float64Array;
  /** For the results that are built later, when the caller may have reused its own array. */
  readonly probabilities: History;
  readonly logs: History;
}

/** Goes through the steps once, for all that needs their exponentials. */
function sweep(vocabulary: ResolvedVocabulary, { batch, rows }: ScoreRequest, gradient: FloatArray): Sweep {
  const { layout, input, lengths } = batch;
  const [steps] = lengths;
  const shares = layout.variables.map(({ size }) => new Float64Array(size));
  const read = logProbabilitiesOf(layout, rows, input, shares);
  const [probabilities, logs] = [new History(shares, steps), new History(read(0), steps)];
  const posteriors = new Float64Array(steps * vocabulary.names.length);
  for (let step = 0; step < steps; step++) {
    read(step);
    probabilities.save(step);
    logs.save(step);
    writePosteriors(vocabulary, shares, gradient, input === "probs", step, posteriors);
  }
  return { posteriors, probabilities, logs };
}

function statesOf(pfsa: Pfsa, steps: number, probabilities: History): ArrayOutput {
  const { stateCount } = pfsa;
  checkStateTable(steps, stateCount);
  const states = new Float64Array(steps * stateCount);
  const filter = new Filter(pfsa);
  for (let step = 0; step < steps; step++) {
    filter.step(probabilities.restore(step));
    states.set(filter.distribution, step * stateCount);
  }
  return toNdarray(states, [steps, stateCount]);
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
  const refuse = (): never => {
    const ruledOut = `These ${batch.input} rule out every way to meet "${showClaim(lowered)}". Check the claim and the columns' order.`;
    throw new TempogradError("impossible-claim", whyImpossible(lowered, steps) ?? ruledOut);
  };
  if (logP[0] === -Infinity) refuse();
  const { posteriors, probabilities, logs } = sweep(vocabulary, request, gradient.data);
  const viterbiOf = (): Explanation["viterbi"] => {
    const path = likeliestPath(lowered.program, steps, (step) => logs.restore(step)) ?? refuse();
    const states = path.values.map((_, step) => lowered.states[path.states[step]]);
    return { trace: traceOf(vocabulary, path.values), states, logP: path.logP };
  };
  let states: ArrayOutput | undefined;
  let viterbi: Explanation["viterbi"] | undefined;
  const explanation: Explanation = {
    logP: logP[0],
    pfsa: lowered.pfsa,
    names: vocabulary.names,
    get states() {
      states ??= statesOf(lowered.pfsa, steps, probabilities);
      return states;
    },
    posteriors: toNdarray(posteriors, [steps, vocabulary.names.length]),
    get viterbi() {
      viterbi ??= viterbiOf();
      return viterbi;
    },
  };
  return steps < LEAST_DEFERRED ? { ...explanation } : explanation;
}
