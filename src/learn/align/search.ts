/** From claims and labels to one alignment: the best of the starts, improved by self-training. */
import { argmax } from "../../statistics.ts";
import type { RunModel } from "../model/runs.ts";
import { type Aligner, type Alignment, CLAIM_RUNS } from "./aligner.ts";
import { evenRuns } from "./lengths.ts";
import { type Ranking, rankStarts, type SearchSettings } from "./ranking.ts";
import { RECIPES, type Recipe, SelfTraining } from "./self-training.ts";
import { pickRows, placeRows, type Sequences, type Space, sampleOf } from "./sequences.ts";

export interface Search extends Ranking {
  /** The start that the alignment came from, and why it was chosen. */
  readonly start: string;
  readonly reason: string;
  /** If the start was the labels: log scores for some recordings, which near each label are independent of it. */
  readonly judged?: { readonly sequences: Sequences; readonly scores: Float32Array };
}

interface Trial {
  readonly start: string;
  readonly recipe: Recipe;
  readonly training: SelfTraining;
  readonly labelFit: number;
}

/** Each start is tried for a few rounds. The best gets more, unless its claims are too loose to hold boundaries in place. */
const TRIAL_ROUNDS = 2;
const MORE_ROUNDS = 3;
/** Self-training runs on about this many steps, or on more to take in every label. One last round aligns the rest. */
const TRIAL_STEPS = { least: 14_000, most: 30_000 };
/** In nats. A start from the labels has seen the labels that judge it. */
const HEAD_START = 5;
/** In overruling that start, the claims count as only this many runs, since they can favour a wrong reading too. */
const OVERRULING_RUNS = 15;
/** The last round has no earlier ones to build on, so its networks train this many times as long. */
const LAST_EFFORT = 3;
const LABEL_FOLDS = 3;

/** An earlier model's likelihoods [steps, symbols], and its runs if it knows every symbol. */
export interface Opinion {
  readonly likelihoods: Float32Array;
  readonly runs?: RunModel;
}

/** An `earlier` opinion takes the place of the best start. */
export async function search(all: Aligner, space: Space, settings: SearchSettings, earlier?: Opinion): Promise<Search> {
  const { sample, origins } = sampleOf(all.sequences, TRIAL_STEPS.least, TRIAL_STEPS.most);
  const aligner = all.over(sample);
  const ranking = await rankStarts(aligner, space, settings);
  const continuing = { start: "the earlier model", reason: "Training continues from it." };
  if (earlier?.runs) {
    // Self-training on the new recordings alone would drift from what the earlier ones taught.
    const posteriors = await all.posteriors(earlier.likelihoods, earlier.runs);
    return {
      ...ranking,
      ...continuing,
      posteriors,
      runs: earlier.runs,
      sampled: ranking.sampled.map((t) => origins[t]),
    };
  }
  const [usual, labelled] = aligner.isLoose ? [RECIPES.loose, RECIPES.loose] : [RECIPES.order, RECIPES.labels];
  const runs = evenRuns(Array(sample.symbolCount).fill(aligner.usualLength));
  const continued = earlier && {
    runs,
    posteriors: await aligner.posteriors(pickRows(earlier.likelihoods, sample.symbolCount, origins), runs),
  };
  const unlabelled = new SelfTraining(aligner, settings, usual, continued ?? ranking);
  await unlabelled.train(TRIAL_ROUNDS);
  const rival = await growFromLabels(aligner, settings, labelled);
  const winner = await playOff(unlabelled, rival, aligner.isLoose);

  let { alignment } = winner?.training ?? unlabelled;
  if (aligner !== all) {
    const posteriors = placeRows(alignment.posteriors, sample.symbolCount, origins, all.sequences.steps.shape[0]);
    const last = new SelfTraining(all, settings, winner?.recipe ?? usual, { ...alignment, posteriors });
    await last.train(1, LAST_EFFORT);
    alignment = last.alignment;
  }
  const { rivals } = ranking;
  const found = { ...alignment, rivals, sampled: ranking.sampled.map((t) => origins[t]) };
  if (!winner && continued) return { ...found, ...continuing };
  if (!winner) {
    const merit = aligner.isLoose ? "told held-out recordings' claims apart" : "fitted the frames and the claims";
    return { ...found, start: rivals[0].name, reason: `Of ${rivals.length} starts, it ${merit} best.` };
  }
  const reason = `It predicted held-out labels better than the best of ${rivals.length} other starts.`;
  const scores = await crossValidate(aligner, settings, winner.recipe);
  return { ...found, start: winner.start, reason, judged: { sequences: sample, scores } };
}

/**
 * Gives the better of the two its further rounds, and returns the rival if that is the one. An alignment that grew from
 * a few labels always explains them, so its lead on them must also outweigh what it loses on the claims.
 */
async function playOff(
  unlabelled: SelfTraining,
  rival: Trial | undefined,
  isLoose: boolean,
): Promise<Trial | undefined> {
  const lead = rival ? rival.labelFit - (await unlabelled.labelFit()) : 0;
  if (isLoose) return lead > HEAD_START ? rival : undefined;
  if (!rival || lead <= HEAD_START) {
    await unlabelled.train(MORE_ROUNDS);
    return undefined;
  }
  await rival.training.train(MORE_ROUNDS);
  const toBeat = (await rival.training.claimFit()) + lead / OVERRULING_RUNS;
  if ((await unlabelled.claimFit()) < toBeat) return rival;
  // Further rounds can lower the fit, so the rival loses only to an alignment that has had as many.
  await unlabelled.train(MORE_ROUNDS);
  return (await unlabelled.claimFit()) < toBeat ? rival : undefined;
}

/** The alignment that knows only the labels. */
function fromLabels({ sequences: { labels, symbolCount }, usualLength }: Aligner): Alignment {
  return { posteriors: labels, runs: evenRuns(Array(symbolCount).fill(usualLength)) };
}

/** The best of a few alignments that start from the labels, with the best fit to them, unless they name only one symbol. */
async function growFromLabels(aligner: Aligner, settings: SearchSettings, usual: Recipe): Promise<Trial | undefined> {
  const { labelled, labels, symbolCount: count } = aligner.sequences;
  if (new Set(labelled.map((t) => argmax(labels, t * count, count))).size < 2) return undefined;
  const trials: (Trial & { fit: number })[] = [];
  const attempt = async (start: string, recipe: Recipe): Promise<number> => {
    const training = new SelfTraining(aligner, settings, recipe, fromLabels(aligner));
    await training.train(TRIAL_ROUNDS);
    const labelFit = await training.labelFit();
    const fit = labelFit + CLAIM_RUNS * (await training.claimFit());
    trials.push({ start, recipe, training, labelFit, fit });
    return fit;
  };
  // Where the forest does better alone, a few features decide the class, and it pays to search for them.
  if ((await attempt("the labels", usual)) < (await attempt("the labels, with the forest alone", RECIPES.forest))) {
    await attempt("the labels, with trees that fit the claims", { ...RECIPES.forest, selectsTrees: true });
  }
  return { ...trials[argmax(trials.map(({ fit }) => fit))], labelFit: Math.max(...trials.map((one) => one.labelFit)) };
}

/**
 * An alignment that grew from the labels carries each of them into every fold. So it is grown again without each third
 * of them in turn, to give scores [steps, symbols] of which those around a label owe nothing to it.
 */
async function crossValidate(aligner: Aligner, settings: SearchSettings, recipe: Recipe): Promise<Float32Array> {
  const { sequences } = aligner;
  const { labelled, labels, symbolCount: count } = sequences;
  const turns = Array(count).fill(0);
  const foldOf = new Uint8Array(labelled.length);
  for (const [i, t] of labelled.entries()) {
    const symbol = argmax(labels, t * count, count);
    const continues = labelled[i - 1] === t - 1 && labels[(t - 1) * count + symbol] > 0;
    foldOf[i] = continues ? foldOf[i - 1] : (symbol + turns[symbol]++) % LABEL_FOLDS;
  }
  const scores = new Float32Array(labels.length);
  for (let fold = 0; fold < LABEL_FOLDS; fold++) {
    const kept = labelled.filter((_, i) => foldOf[i] !== fold);
    if (kept.length === 0) continue;
    const own = placeRows(pickRows(labels, count, kept), count, kept, labels.length / count);
    const without = aligner.over({ ...sequences, labelled: kept, labels: own });
    const training = new SelfTraining(without, settings, recipe, fromLabels(without));
    await training.train(TRIAL_ROUNDS);
    const found = training.scores;
    // Each step takes the scores of the run that left out the label nearest to it.
    for (const [i, t] of labelled.entries()) {
      if (foldOf[i] !== fold) continue;
      const start = i === 0 ? 0 : Math.ceil((labelled[i - 1] + t + 1) / 2);
      const end = i + 1 === labelled.length ? labels.length / count : Math.ceil((t + labelled[i + 1] + 1) / 2);
      scores.set(found.subarray(start * count, end * count), start * count);
    }
  }
  return scores;
}
