import { type ArrayInput, type ArrayOutput, showShape } from "../arrays.ts";
import type { Pfsa } from "../automata/pfsa.ts";
import { holds, type ResolvedVocabulary, resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError } from "../errors.ts";
import { type Claim, lowerClaim, showClaim, whyImpossible } from "../gltl/claim.ts";
import { type LogProbabilities, likeliestPath, logProbabilitiesOf } from "../kernels/paths.ts";
import { toNdarray } from "../ndarrays.ts";
import { checkKeys } from "../options.ts";
import { score } from "../score.ts";
import { readScoreOptions } from "../score-request.ts";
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
function posteriorsOf(
  vocabulary: ResolvedVocabulary,
  logsAt: LogProbabilities,
  gradient: ArrayOutput,
  fromProbs: boolean,
): ArrayOutput {
  const { layout, propositions } = vocabulary;
  const steps = gradient.shape[0];
  const posteriors = new Float64Array(steps * propositions.length);
  for (let step = 0; step < steps; step++) {
    const logs = logsAt(step);
    for (const proposition of propositions) {
      const { column, size, kind } = layout.variables[proposition.variable];
      const [first, end] = proposition.kind === "joint" ? [0, size] : [proposition.value, proposition.value + 1];
      let total = 0;
      for (let value = first; value < end; value++) {
        const p = Math.exp(logs[proposition.variable][value]);
        const slope = gradient.data[step * layout.width + column + (kind === "sigmoid" ? 0 : value)];
        const scale = fromProbs ? p * (kind === "sigmoid" ? 1 - p : 1) : 1;
        if (holds(proposition, value)) total += p + (scale && scale * slope);
      }
      posteriors[step * propositions.length + proposition.index] = Math.min(1, Math.max(0, total));
    }
  }
  return toNdarray(posteriors, [steps, propositions.length]);
}

/** Follows one trajectory through a claim's automaton. The posteriors and the Viterbi trace serve as frame labels. */
export function explain(options: ExplainOptions): Explanation {
  checkKeys("explain", options, ["vocabulary", "claim", "logits", "probs", "rate"]);
  const { claim, ...rest } = options;
  const vocabulary = resolveVocabulary(options.vocabulary);
  const lowered = lowerClaim(claim, vocabulary, options.rate);
  const { batch, rows, shape } = readScoreOptions({ ...rest, claims: claim });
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
  const logsAt = logProbabilitiesOf(vocabulary.layout, rows, batch.input);
  const path = likeliestPath(lowered.program, steps, logsAt);
  if (!path) {
    const ruledOut = `These ${batch.input} rule out every way to meet "${showClaim(lowered)}". Check the claim and the columns' order.`;
    throw new TempogradError("impossible-claim", whyImpossible(lowered, steps) ?? ruledOut);
  }
  const { pfsa } = lowered;
  const filter = new Filter(pfsa);
  const states = new Float64Array(steps * pfsa.stateCount);
  for (let step = 0; step < steps; step++) {
    filter.step(logsAt(step));
    states.set(filter.distribution, step * pfsa.stateCount);
  }
  return {
    logP: logP[0],
    pfsa,
    names: vocabulary.names,
    states: toNdarray(states, [steps, pfsa.stateCount]),
    posteriors: posteriorsOf(vocabulary, logsAt, gradient, batch.input === "probs"),
    viterbi: {
      trace: path.values.map((values) => vocabulary.namesOf(values)),
      states: Array.from(path.states, (state) => lowered.states[state]),
      logP: path.logP,
    },
  };
}
