/** The three measured statistics, for each method. None of them comes from a model that saw what it judges. */
import { gather, type Tensor } from "../../autodiff/index.ts";
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import { Random } from "../../random.ts";
import { argmax, argmaxRows, meanOf, range, softmaxRows } from "../../statistics.ts";
import { type Aligner, coveredSteps, decodeFreely } from "../align/aligner.ts";
import { contrastOf } from "../align/contrast.ts";
import type { FittedExperts } from "../align/decoder.ts";
import type { Search } from "../align/search.ts";
import { pickRows, type Sequences, type Space, sampleOf } from "../align/sequences.ts";
import type { Recording } from "../data/examples.ts";
import { claimedLogits, joinLogits, type Scored } from "../evaluate.ts";
import { rowsOf, stacked } from "../features/matrix.ts";
import { expertScores, weightOf } from "../model/decoder.ts";
import { type RunModel, runsIn } from "../model/runs.ts";
import { likeliestSymbols, symbolsOf } from "../model/symbols.ts";
import { type Claims, logLikelihood } from "../objective.ts";
import type { Judgement } from "./accuracy.ts";

/** A statistic, or the reason that it could not be measured. */
export type Measured = number | string;

export interface Evidence {
  /** How often held-out recordings fit their own claims better than others, where chance gives a half. */
  readonly fit: Measured;
  /** The share of the labels that unlike starts, which fit about as well, have in common. */
  readonly agreement: Measured;
  /** None without labels. Of two, the first owes nothing to the labels that judge it, and the second only a little. */
  readonly judgements: readonly Judgement[];
  /** How much higher the balanced accuracy is on the recordings that were trained on, if that was measured. */
  readonly optimism?: number;
  /** Whether enough was held out, and fitted well enough, for a failure to be beyond doubt. */
  readonly isConclusive: boolean;
}

/** Fewer aligned claims than this can fail a check by bad luck. */
const LEAST_CONCLUSIVE = 24;
const SAMPLED_STEPS = 12_000;
const NO_CLAIMS = "There are no claims.";

/** Of the steps to which either labelling gives a symbol, the share to which both do: the mean over the symbols' steps. */
export function agreementOf(a: ArrayLike<number>, b: ArrayLike<number>, count: number): number {
  const [either, both] = [Array(count).fill(0), Array(count).fill(0)];
  for (let t = 0; t < a.length; t++) {
    either[a[t]]++;
    either[b[t]]++;
    if (a[t] === b[t]) both[a[t]] += 2;
  }
  const plain = both.reduce((x, y) => x + y) / (2 * a.length);
  return Math.min(
    plain,
    meanOf(
      range(count)
        .filter((k) => either[k] > 0)
        .map((k) => both[k] / either[k]),
    ),
  );
}

export async function weighAlignment(
  aligner: Aligner,
  space: Space,
  fitted: FittedExperts,
  search?: Search,
): Promise<Evidence> {
  const { heldOut, runs, experts } = fitted;
  const { sequences } = aligner;
  const { symbolCount: count } = sequences;
  const scale = weightOf(experts.blend);
  const own = { sequences, scores: heldOut.map((score) => score / scale) };
  const judged = sequences.labelled.length === 0 ? [] : [search?.judged ?? [], own].flat();
  const judgements = judged.map((one) => judgeSteps(one.sequences, one.scores, space, runs, scale));
  const optimism = judged.length > 0 ? optimismOf(sequences, search?.posteriors ?? sequences.labels, fitted) : 0;
  if (!search) return { fit: NO_CLAIMS, agreement: NO_CLAIMS, judgements, optimism, isConclusive: false };

  const fit = await contrastOf(aligner, own.scores, runs);
  const chosen = search.sampled.map((t) => argmax(search.posteriors, t * count, count));
  const agreements = search.rivals.map(({ symbols }) => agreementOf(chosen, symbols, count));
  const close = agreements.filter((_, i) => search.rivals[i].isClose);
  return {
    fit: fit ?? "The claims are all alike, so they cannot be swapped.",
    agreement: close.length > 1 ? meanOf(close) : "No other start fitted nearly as well.",
    judgements,
    optimism,
    isConclusive: sequences.claims.length >= LEAST_CONCLUSIVE,
  };
}

/** How much more of the alignment, in the mean over its symbols, the experts give back where they trained than held out. */
function optimismOf(all: Sequences, posteriors: Float32Array, { experts, runs, heldOut }: FittedExperts): number {
  const { sample, origins } = sampleOf(all, SAMPLED_STEPS, SAMPLED_STEPS);
  const { recordings, steps, symbolCount: count } = sample;
  const targets = pickRows(posteriors, count, origins);
  const [covered, symbols] = [coveredSteps(targets, count), argmaxRows(targets, count)];
  const balancedAccuracyOf = (scores: Float32Array): number => {
    const said = decodeFreely(recordings, scores, runs);
    const [rights, totals] = [Array(count).fill(0), Array(count).fill(0)];
    for (const t of covered) {
      totals[symbols[t]]++;
      rights[symbols[t]] += Number(said[t] === symbols[t]);
    }
    return meanOf(totals.flatMap((total, k) => (total ? rights[k] / total : [])));
  };
  const seen = recordings.map(({ start, end }) => expertScores(experts, rowsOf(steps, start, end)));
  return Math.max(
    0,
    balancedAccuracyOf(stacked(seen, count).data) - balancedAccuracyOf(pickRows(heldOut, count, origins)),
  );
}

/** Decodes held-out log `scores` as `segment` would, which multiplies them by `scale`. */
function judgeSteps(
  sequences: Sequences,
  scores: Float32Array,
  { vocabulary, symbols }: Space,
  runs: RunModel,
  scale: number,
): Judgement {
  const { recordings, labelled, labels, symbolCount: count } = sequences;
  const said = decodeFreely(recordings, scores, runs, scale);
  const all = softmaxRows(scores.slice(), count);
  const truth = new Int32Array(said.length).fill(-1);
  for (const t of labelled) truth[t] = argmax(labels, t * count, count);
  const firsts = new Set(recordings.map(({ start }) => start));
  return {
    classes: symbols.map((values) => vocabulary.namesOf(values)),
    said,
    probabilities: Float32Array.from(said, (symbol, t) => all[t * count + symbol]),
    stretches: runsIn(truth, (t) => firsts.has(t)).map(({ start, end, symbol }) => ({ start, end, truth: symbol })),
  };
}

/** A second network, from another seed, that did not see some of the claims and labels. */
export interface SecondOpinion {
  /** Its logits and the model's, for the same recordings, as they were before anything was held out. */
  readonly theirs: readonly Scored[];
  readonly ours: readonly Scored[];
  readonly unseen: ReadonlySet<Recording | Recording["labels"][0]>;
  /** Its gain over chance on the claims that it saw, as a share of the model's. */
  readonly relativeGain: number;
}

/** A second network with this share of the gain is the model's equal. */
const EQUAL = 0.9;
const SHUFFLES = 8;
/** In nats. */
const TIE = 0.1;

export function weighSecondOpinion(
  vocabulary: ResolvedVocabulary,
  { theirs, ours, unseen, relativeGain }: SecondOpinion,
): Evidence {
  const { width } = vocabulary.layout;
  const judgements = judgeFrames(vocabulary, theirs, unseen);
  const names = new Set(
    ours.flatMap(({ recording }) => recording.statements.flatMap(({ lowered }) => lowered.pfsa.names)),
  );
  if (names.size === 0) return { fit: NO_CLAIMS, agreement: NO_CLAIMS, judgements, isConclusive: false };
  const isUnseen = ({ recording }: Scored): boolean => unseen.has(recording);
  const held = claimedLogits(theirs.filter(isUnseen), width);
  const [a, b] = [ours, theirs].map(
    (all) => joinLogits(held.length ? all.filter(isUnseen) : all, width).data as Float32Array,
  );
  const batch = { claims: held.map(({ claim }) => claim), lengths: held.map(({ start, end }) => end - start) };
  return {
    fit: held.length
      ? winRate(vocabulary, joinLogits(held, width), batch)
      : "There are too few claims to hold some out.",
    agreement: overlapOf(vocabulary, a, b, names),
    judgements,
    isConclusive: held.length >= 8 && relativeGain >= EQUAL,
  };
}

/**
 * How often claims fit their own frames better than frames dealt at random. Unlike a comparison with q, this does not
 * hold a few confident mistakes against a classifier. Where both meet the claim, neither wins.
 */
function winRate(vocabulary: ResolvedVocabulary, logits: Tensor, claims: Claims): number {
  const random = new Random(0);
  const order = Int32Array.from({ length: logits.shape[0] }, (_, row) => row);
  const fitOf = (): Tensor["data"] => logLikelihood(vocabulary, gather(logits, order), claims).data;
  const own = fitOf();
  let [wins, losses] = [0, 0];
  for (let i = 0; i < SHUFFLES; i++) {
    random.shuffle(order);
    for (const [k, dealt] of fitOf().entries()) {
      if (own[k] > dealt + TIE) wins++;
      if (own[k] < dealt - TIE) losses++;
    }
  }
  return wins + losses ? wins / (wins + losses) : 0.5;
}

/** Of the times that either labelling says that one of `names` holds, the share in which the other does too. */
function overlapOf(vocabulary: ResolvedVocabulary, a: Float32Array, b: Float32Array, names: Set<string>): number {
  const [ours, theirs] = [a, b].map((logits) => symbolsOf(vocabulary, logits));
  let [said, shared] = [0, 0];
  for (const [t, symbol] of ours.entries()) {
    said += [...symbol, ...theirs[t]].filter((name) => names.has(name)).length;
    shared += symbol.filter((name) => names.has(name) && theirs[t].includes(name)).length;
  }
  return said ? (2 * shared) / said : 1;
}

function judgeFrames(
  vocabulary: ResolvedVocabulary,
  scored: readonly Scored[],
  unseen: SecondOpinion["unseen"],
): Judgement[] {
  if (!scored.some(({ recording }) => recording.labels.some((one) => unseen.has(one)))) return [];
  const likeliest = likeliestSymbols(vocabulary, joinLogits(scored, vocabulary.layout.width).data as Float32Array);
  let next = 0;
  const stretches = scored.flatMap(({ recording: { labels, length } }) => {
    const first = next;
    next += length;
    const held = labels.filter((one) => unseen.has(one));
    return held.map(({ start, end, label }) => ({
      start: first + start,
      end: first + end,
      truth: likeliest.indexOf(label.values),
    }));
  });
  return [{ ...likeliest, stretches }];
}
