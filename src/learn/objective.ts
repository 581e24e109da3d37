import {
  add,
  broadcastTo,
  chain,
  concat,
  logSoftmax,
  logsumexp,
  mul,
  neg,
  slice,
  softplus,
  sub,
  type Tensor,
} from "../autodiff/index.ts";
import type { ResolvedVocabulary } from "../automata/vocabulary.ts";
import type { Batch } from "./dataset.ts";

export const OBJECTIVES = ["calibrated", "likelihood"] as const;
export type ObjectiveName = (typeof OBJECTIVES)[number];

export type Claims = Pick<Batch, "claims" | "lengths">;
/** From a batch's logits [frames, columns] to what each of its trajectories earns, to be maximised. */
export type Objective = (logits: Tensor, batch: Batch, step: number) => Tensor;

/** β. At 1 nothing ties q to the true frequencies of the classes; much below, calling everything true pays again. */
const CALIBRATION = 0.9;

export function createObjective(name: ObjectiveName, vocabulary: ResolvedVocabulary): Objective {
  return (logits, batch) => {
    const logP = logLikelihood(vocabulary, logits, batch);
    if (name === "likelihood") return logP;
    return sub(logP, mul(logChance(vocabulary, logits, batch), CALIBRATION));
  };
}

/** log P(claim | frames) for each trajectory. */
export function logLikelihood(vocabulary: ResolvedVocabulary, logits: Tensor, { claims, lengths }: Claims): Tensor {
  return chain({ vocabulary: vocabulary.groups, claims, lengths, logits });
}

/** log P(claim | q): how likely each claim is when every frame is labelled by the mean distribution of them all. */
export function logChance(vocabulary: ResolvedVocabulary, logits: Tensor, claims: Claims): Tensor {
  return logLikelihood(vocabulary, broadcastTo(meanLogits(vocabulary, logits), logits.shape), claims);
}

/** The logits [columns] of q, each variable's mean distribution over the rows. */
export function meanLogits({ groups }: ResolvedVocabulary, logits: Tensor): Tensor {
  let column = 0;
  const means = groups.map((group) => {
    const [[kind, names]] = Object.entries(group);
    const width = kind === "joint" ? 2 ** names.length : names.length;
    const own = groups.length > 1 ? slice(logits, column, column + width, 1) : logits;
    column += width;
    if (kind !== "independent") return logsumexp(logSoftmax(own), 0);
    const logFalse = neg(softplus(own));
    return sub(logsumexp(add(logFalse, own), 0), logsumexp(logFalse, 0));
  });
  return groups.length > 1 ? concat(means) : means[0];
}
