/** Fits what `segment` decodes with: the experts and their blend, and the model of runs. */
import type { Pause } from "../../event-loop.ts";
import { argmaxRows, meanOf, someOf, sumOf } from "../../statistics.ts";
import type { Extent } from "../data/spans.ts";
import type { ContextShape } from "../features/context.ts";
import { type Blend, blended, EXPERTS, type Expert, type Experts } from "../model/decoder.ts";
import { type RunModel, runsIn } from "../model/runs.ts";
import { coveredSteps, decodeFreely, priorOf, symbolsUnder } from "./aligner.ts";
import { Committee } from "./committee.ts";
import { fitRuns } from "./lengths.ts";
import { pickRows, type Sequences, type Space } from "./sequences.ts";

export interface FittedExperts {
  readonly experts: Experts;
  readonly runs: RunModel;
  /** [steps, symbols]: each step's log scores by the members that did not train on it. */
  readonly heldOut: Float32Array;
}

/** The forest's share of a blend, and the blend's scale, are chosen among these. */
const FOREST_SHARES = [0, 0.3, 0.6, 1];
/** A linear expert alone goes on sensibly beyond the training data, which held-out steps cannot show. So its share is fixed. */
const LINEAR_SHARE = 0.2;
const SCALES = [0.5, 1, 2, 4];
/** Blends are compared on about this many steps. A smaller scale smooths more, and wins within this share of them. */
const TUNING_STEPS = 12_000;
const TOLERANCE = 0.002;
/** If the next smaller scale loses this much, this one only just keeps brief runs, and would miss some in new recordings. */
const COLLAPSE = 0.1;
/** Each network takes a few steps and then, unless it has solved the held-out ones, more the more data there is. */
const TRAINING = { perStep: 0.15, first: 100, most: 800 };
const SOLVED = 0.99;
const FOREST = { trees: 16, size: 4000 };
/** Dividing by the whole prior would inflate rare classes, and by none of it would let common ones swallow them. */
const PRIOR = 0.5;
const RUN_ROUNDS = 3;

export async function fitExperts(
  sequences: Sequences,
  posteriors: Float32Array,
  { embedding }: Space,
  { seed, context }: { seed: number; context: ContextShape },
  pause: Pause,
): Promise<FittedExperts> {
  const { recordings, symbolCount: count } = sequences;
  const covered = coveredSteps(posteriors, count);
  const committee = new Committee(sequences, context, seed, pause);
  const symbols = symbolsUnder(posteriors, count);
  const steps = Math.ceil(Math.min(TRAINING.most, TRAINING.perStep * covered.length));
  await committee.trainNetworks(posteriors, TRAINING.first);
  let opinion = committee.networkOpinion();
  if (accuracyOf(argmaxRows(opinion, count), symbols, count) < SOLVED) {
    await committee.trainNetworks(posteriors, Math.max(TRAINING.first, steps));
    opinion = committee.networkOpinion();
  }
  await committee.growForests(posteriors, FOREST);
  committee.fitDiscriminants(posteriors);
  const opinions = { network: opinion, forest: committee.forestOpinion(), linear: committee.linearOpinion() };
  const prior = priorOf(posteriors, count);
  // Where few steps have a symbol, the runs between them must be guessed.
  const runs =
    2 * covered.length >= symbols.length
      ? fitRuns(
          recordings.map(({ start, end }) => runsIn(symbols.subarray(start, end))),
          count,
        )
      : guessRuns(recordings, blended({ ...blendOf(0.5), prior: 0 }, prior, opinions), count);
  const blend = await chooseBlend(recordings, symbols, opinions, prior, runs, pause);
  const { network, forest, linear } = committee.joined();
  const experts = { embedding, context, network, forest: blend.forest ? forest : undefined, linear, blend, prior };
  return { experts, runs, heldOut: blended(blend, prior, opinions) };
}

/** Viterbi training of a model of runs, from those of each step's best score. */
export function guessRuns(recordings: readonly Extent[], scores: Float32Array, count: number): RunModel {
  let symbols = argmaxRows(scores, count);
  for (let round = 1; ; round++) {
    const runs = fitRuns(
      recordings.map(({ start, end }) => runsIn(symbols.subarray(start, end))),
      count,
    );
    if (round === RUN_ROUNDS) return runs;
    symbols = decodeFreely(recordings, scores, runs);
  }
}

/** The mean of the plain and the balanced accuracy, so that brief events count. `truth` is −1 where it is unknown. */
function accuracyOf(said: Int32Array, truth: Int32Array, count: number): number {
  const [rights, totals] = [new Float64Array(count), new Float64Array(count)];
  for (let t = 0; t < truth.length; t++) {
    if (truth[t] < 0) continue;
    totals[truth[t]]++;
    rights[truth[t]] += Number(said[t] === truth[t]);
  }
  const recalls = rights.map((right, k) => right / totals[k]).filter((recall) => !Number.isNaN(recall));
  return (sumOf(rights) / sumOf(totals) + meanOf(recalls)) / 2;
}

/** The blend whose held-out scores, decoded, give the most steps their `symbols`. */
async function chooseBlend(
  recordings: readonly Extent[],
  symbols: Int32Array,
  all: Record<Expert, Float32Array>,
  prior: readonly number[],
  runs: RunModel,
  pause: Pause,
): Promise<Blend> {
  const count = prior.length;
  const chosen: number[] = [];
  const extents: Extent[] = [];
  const parts = recordings.flatMap(({ start, end }) =>
    Array.from({ length: Math.ceil((end - start) / 1000) }, (_, i) => ({
      start: start + 1000 * i,
      end: Math.min(end, start + 1000 * (i + 1)),
    })),
  );
  for (const { start, end } of someOf(parts, Infinity)) {
    if (chosen.length >= TUNING_STEPS * Math.min(1, 16 / count)) break;
    if (symbols.subarray(start, end).every((symbol) => symbol < 0)) continue;
    extents.push({ start: chosen.length, end: chosen.length + end - start });
    for (let t = start; t < end; t++) chosen.push(t);
  }
  const opinions = Object.fromEntries(EXPERTS.map((expert) => [expert, pickRows(all[expert], count, chosen)]));
  const truth = Int32Array.from(chosen, (t) => symbols[t]);
  const tried: { share: number; accuracy: number; scale: number; isMarginal: boolean }[] = [];
  for (const share of FOREST_SHARES) {
    const scores = blended(blendOf(share), prior, opinions);
    for (const scale of SCALES) {
      const accuracy = accuracyOf(decodeFreely(extents, scores, runs, scale), truth, count);
      const isMarginal = scale > SCALES[0] && tried[tried.length - 1].accuracy < accuracy - COLLAPSE;
      tried.push({ share, accuracy, scale, isMarginal });
      await pause();
    }
  }
  const best = Math.max(...tried.map(({ accuracy }) => accuracy));
  const evenness = ({ share }: (typeof tried)[0]): number => Math.abs(share - 0.4);
  const close = tried.filter(({ accuracy }) => accuracy >= best - TOLERANCE);
  const [{ share, scale }] = close.sort(
    (a, b) => Number(a.isMarginal) - Number(b.isMarginal) || evenness(a) - evenness(b) || a.scale - b.scale,
  );
  return blendOf(share, scale);
}

/** The forest has `share` of what the linear expert leaves, and the network the rest. */
function blendOf(share: number, scale = 1): Blend {
  const rest = scale * (1 - LINEAR_SHARE);
  return { network: rest * (1 - share), forest: rest * share, linear: scale * LINEAR_SHARE, prior: PRIOR };
}
