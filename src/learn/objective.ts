import {
  add,
  broadcastTo,
  chain,
  concat,
  exp,
  gather,
  logSigmoid,
  logSoftmax,
  logsumexp,
  matmul,
  mean,
  mul,
  type Operand,
  relu,
  reshape,
  slice,
  softplus,
  stopGradient,
  sub,
  Tensor,
  tensor,
} from "../autodiff/index.ts";
import { type Group, type ResolvedVocabulary, resolveVocabulary } from "../automata/vocabulary.ts";
import { type BatchOptions, readBatch } from "../gltl/batch.ts";
import { type Claim, lowerClaim } from "../gltl/claim.ts";
import { checkChoice, checkKeys } from "../options.ts";
import { range, sumOf } from "../statistics.ts";
import { strictForm } from "./strict.ts";

export const OBJECTIVES = ["calibrated", "likelihood"] as const;
export type ObjectiveName = (typeof OBJECTIVES)[number];

/** Trajectories whose frames lie back to back. */
export interface Claims {
  readonly claims: readonly Claim[];
  readonly lengths: readonly number[];
}

/** β. At 1 nothing ties q to the true frequencies of the classes; much below, calling everything true pays again. */
const CALIBRATION = 0.9;
/**
 * The cost of P(claim | q) itself. Without it a name drifts towards holding everywhere before any feature is found,
 * until `F a` is met by chance and has no gradient left. Claims that chance seldom meets, and labels, do not feel it.
 */
const EASE_PENALTY = 0.3;
/**
 * Strong claims, which chance misses by more than these nats, drive sigmoids to 1 at once. A name that got there on the
 * wrong class would have no gradient left to come back, so logits beyond `SATURATED` cost something.
 */
const STRONG_CLAIM = 4;
const SATURATED = 4;
const SATURATION_PENALTY = 0.3;
const MOST_JOINED = 8;

export interface ObjectiveOptions extends Omit<BatchOptions<Operand>, "probs"> {
  readonly logits: Operand;
  /** Default: "calibrated". */
  readonly objective?: ObjectiveName;
}

/** What `learn` maximises for each trajectory, [B], for a training loop of your own. It takes a batch as `chain` does. */
export function objective(options: ObjectiveOptions): Tensor {
  checkKeys("objective", options, ["vocabulary", "claims", "logits", "lengths", "rate", "objective"]);
  const name = checkChoice("objective", options.objective ?? "calibrated", OBJECTIVES);
  const vocabulary = resolveVocabulary(options.vocabulary);
  const logits = options.logits instanceof Tensor ? options.logits : tensor(options.logits);
  const { starts, lengths } = readBatch(options, "logits", logits.shape);
  const rows = [...starts].flatMap((start, b) => range(lengths[b]).map((t) => start + t));
  const claims = Array.from(starts, (_, b) => {
    const given = Array.isArray(options.claims) ? options.claims[b] : options.claims;
    const { kind, pfsa } = lowerClaim(given, vocabulary, options.rate);
    return { [kind]: pfsa } as Claim;
  });
  const packed = gather(reshape(logits, [-1, vocabulary.layout.width]), rows);
  return logObjective(name, vocabulary, packed, { claims, lengths: [...lengths] });
}

/** From a batch's logits [frames, columns] to the value of each of its trajectories, to be maximised. */
export function logObjective(
  name: ObjectiveName,
  vocabulary: ResolvedVocabulary,
  logits: Tensor,
  batch: Claims,
): Tensor {
  return (name === "likelihood" ? logLikelihood : logCalibrated)(vocabulary, logits, batch);
}

/**
 * log P(claim | frames) − β log P(claim | q), less the penalties, for each trajectory. `G_0.01 a` is met by any labelling
 * that starts with a, once in a hundred, so it hardly teaches. Most who claim it saw no lapse, and so a claim with
 * expiries is read as an even mixture of itself and its strict form, each with its own calibration.
 */
export function logCalibrated(vocabulary: ResolvedVocabulary, logits: Tensor, { claims, lengths }: Claims): Tensor {
  const penalties = lengths.map((length) => (length > 1 ? EASE_PENALTY : 0));
  const saturation = saturationOf(vocabulary, logits);
  const chanceOf = chanceUnder(vocabulary, logits);
  const calibrate = (claims: readonly Claim[]): Tensor => {
    const chance = chanceOf({ claims, lengths });
    let cost = add(mul(chance, CALIBRATION), mul(exp(chance), penalties));
    if (saturation) cost = add(cost, mul(relu(sub(-STRONG_CLAIM, stopGradient(chance))), saturation));
    return sub(logLikelihood(vocabulary, logits, { claims, lengths }), cost);
  };
  const strict = claims.map((claim, i) => strictForm(claim, vocabulary, lengths[i]));
  if (strict.every((claim, i) => claim === claims[i])) return calibrate(claims);
  const both = reshape(concat([calibrate(claims), calibrate(strict)]), [2, claims.length]);
  return sub(logsumexp(both, 0), Math.LN2);
}

/** The penalty on independent names that are all but certain, for each nat by which a claim is strong. */
function saturationOf({ layout }: ResolvedVocabulary, logits: Tensor): Tensor | undefined {
  const columns = layout.variables.filter(({ kind }) => kind === "sigmoid").map(({ column }) => column);
  if (columns.length < 2) return undefined;
  const sigmoids = columns.length < layout.width ? gather(logits, columns, 1) : logits;
  return mul(mean(softplus(sub(sigmoids, SATURATED))), SATURATION_PENALTY);
}

/** log P(claim | frames) for each trajectory. */
export function logLikelihood(vocabulary: ResolvedVocabulary, logits: Tensor, { claims, lengths }: Claims): Tensor {
  return chain({ vocabulary: vocabulary.groups, claims, lengths, logits });
}

/** log P(claim | q): how likely claims are when every step is labelled by q, the mean distribution of these rows. */
export function chanceUnder({ groups }: ResolvedVocabulary, logits: Tensor): (claims: Claims) => Tensor {
  let column = 0;
  const means = groups.map((group) => {
    const start = column;
    column += "joint" in group ? 2 ** group.joint.length : Object.values(group)[0].length;
    return meanOf(group, groups.length > 1 ? slice(logits, start, column, 1) : logits);
  });
  const q = groups.length > 1 ? concat(means.map(([, mean]) => mean)) : means[0][1];
  const vocabulary = resolveVocabulary(means.map(([group]) => group));
  return (claims) => logLikelihood(vocabulary, broadcastTo(q, [sumOf(claims.lengths), q.size]), claims);
}

/**
 * The logits of a group's mean distribution, and the group that they are over. Names that are independent given a frame
 * are not so over all frames. A q that ignores this pays for calling them true together, so a few are made joint.
 */
function meanOf(group: Group, logits: Tensor): [Group, Tensor] {
  if (!("independent" in group)) return [group, logsumexp(logSoftmax(logits), 0)];
  const names = group.independent;
  if (names.length <= MOST_JOINED) {
    const symbols = 2 ** names.length;
    const bits = new Float32Array(names.length * symbols);
    for (let i = 0; i < bits.length; i++) bits[i] = i & (symbols >> (1 + i / symbols)) ? 1 : 0;
    return meanOf({ joint: names }, matmul(logits, { data: bits, shape: [names.length, symbols] }));
  }
  const logTrue = logSigmoid(logits);
  return [group, sub(logsumexp(logTrue, 0), logsumexp(sub(logTrue, logits), 0))];
}
