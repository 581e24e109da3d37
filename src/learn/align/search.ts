/** From claims and labels to one alignment: unlike starts, a choice among them, and rounds of cross-fitted experts. */
import { Random } from "../../random.ts";
import { argmax, argmaxRows, meanOf, sumOf } from "../../statistics.ts";
import type { ContextShape } from "../features/context.ts";
import { type Blend, blended } from "../model/decoder.ts";
import { isOrder, type SymbolGraph } from "../model/graphs.ts";
import { type RunModel, type RunTrellis, trellisOf } from "../model/runs.ts";
import { Aligner, type Alignment, coveredSteps, hasConverged, likelihoodsOf, priorOf, runsUnder } from "./aligner.ts";
import { Committee } from "./committee.ts";
import { Gaussians } from "./gaussians.ts";
import { evenRuns } from "./lengths.ts";
import { pickRows, placeRows, type Sequences, type Space, sampleOf } from "./sequences.ts";
import { fitGaussians, type Schedule, startsOf } from "./starts.ts";

/** A start, and the symbol that it gave each of the sampled steps. */
export interface Rival {
  readonly name: string;
  readonly symbols: Int32Array;
  /** Whether it is the best, or fits nearly as well. */
  readonly isClose: boolean;
}

export interface Search extends Alignment {
  /** The start that the alignment came from, and why it was chosen. */
  readonly start: string;
  readonly reason: string;
  /** The steps on which the starts ran, and the starts that use no labels, best first. */
  readonly sampled: Int32Array;
  readonly rivals: readonly Rival[];
  /** If the start was the labels: log scores for some recordings, which near each label are independent of it. */
  readonly judged?: { readonly sequences: Sequences; readonly scores: Float32Array };
}

export interface SearchSettings {
  readonly seed: number;
  readonly context: ContextShape;
  readonly hasBounds: boolean;
}

/** The starts run on about this many steps. */
const SAMPLED_STEPS = 10_000;
/** Generative starts end alike, so that their fits compare. */
const SETTLING: Schedule = { covariance: "shared", rounds: 3, scales: [0.2, 0.2], trust: 0.5 };
/** The cost of a run whose class is much longer or shorter than the usual, in the units of a fit. */
const UNEVENNESS = 20;
/** Contrasts this close are a tie. */
const TIE = 0.01;
/** A start whose fit is within this of the best is a rival to it. */
const CLOSE = 0.2;
const MOST_PAIRS = 128;
const CONTRASTED_STEPS = 16_000;
/** Long runs repeat their evidence and brief events do not, so scores are contrasted at the better of two scales. */
const CONTRAST_SCALES = [0.5, 2];

/** How one round scores the steps. */
interface Recipe extends Blend {
  readonly gaussians: number;
  readonly stages?: number;
}

function weightOf({ network, forest }: Recipe): number {
  return network + forest;
}

const ALL_EXPERTS: Recipe = { network: 0.4, forest: 0.5, gaussians: 0.5, prior: 0.75 };
/** Where thresholds on a few features decide the class, the other experts only blur what the forest finds. */
const FOREST_ALONE: Recipe = { network: 0, forest: 1.5, gaussians: 0, prior: 0.25, stages: 1 };
const ROUNDS = 4;
const TRIAL_ROUNDS = 2;
/** What a member learns in a round: far less than the final experts do, since only the boundaries are at stake. */
const ROUND = { steps: 60, shift: 1, trees: 8, treeSteps: 1500 };
/** See `Aligner.reestimate`. */
const TRUST = 0.7;
/** The share of the last round's posteriors that a round keeps. */
const DAMPING = 0.3;
/** Self-training runs on about this many steps, or on more to take in every label. One last round aligns the rest. */
const TRIAL_STEPS = { least: 14_000, most: 30_000 };
/** In nats. A start from the labels has seen the labels that judge it. */
const HEAD_START = 5;
/** Beside the labels, the claims count as this many of their runs. */
const CLAIM_RUNS = 25;
const LABEL_FOLDS = 3;

/** Runs every start that needs no labels on a sample of the recordings, and ranks them. */
export async function rankStarts(
  all: Aligner,
  space: Space,
  settings: SearchSettings,
): Promise<Omit<Search, "reason">> {
  const { sample, origins } = sampleOf(all.sequences, SAMPLED_STEPS);
  const aligner = sample === all.sequences ? all : new Aligner(sample, all.usualLength, all.pause);
  const { symbolCount: count } = sample;
  const flat = await aligner.flat(evenRuns(Array(count).fill(all.usualLength)));
  const covered = coveredSteps(flat.posteriors, count);
  const gaussians = new Gaussians(sample.steps, covered, count);
  const judges = aligner.isLoose ? new Committee(sample, settings.context, settings.seed, all.pause) : undefined;
  const tried: (Omit<Rival, "isClose"> & Alignment & { fit: number; contrast?: number })[] = [];
  for (const { name, isGenerative, align } of await startsOf(aligner, gaussians, space, settings)) {
    const own = await align();
    const alignment = isGenerative && !judges ? await fitGaussians(aligner, gaussians, own, SETTLING) : own;
    let fit = gaussians.fit(argmaxRows(alignment.posteriors, count));
    let contrast: number | undefined;
    if (judges) {
      await judges.growForests(alignment.posteriors, ROUND.trees, ROUND.treeSteps);
      const scores = blended({ network: 0, forest: 1, prior: 0.5 }, priorOf(alignment.posteriors, count), {
        forest: judges.forestOpinion(),
      });
      contrast = await contrastOf(aligner, scores, alignment.runs);
    } else {
      const likelihoods = likelihoodsOf(gaussians.scores(alignment.posteriors, "shared"), count, 0.1, 1e-3);
      fit +=
        (await aligner.claimFit(likelihoods, {
          ...runsUnder(sample.claims, alignment.posteriors, count),
          lengths: alignment.runs.lengths,
        })) -
        (UNEVENNESS * unevennessOf(aligner, alignment.posteriors)) / covered.length;
    }
    tried.push({
      ...alignment,
      name,
      fit,
      contrast,
      symbols: argmaxRows(pickRows(own.posteriors, count, covered), count),
    });
  }
  const best = Math.max(...tried.map(({ contrast = 0 }) => contrast));
  const lag = ({ contrast = 0 }: { contrast?: number }): number => Math.max(0, best - contrast - TIE);
  const [first] = tried.sort((a, b) => lag(a) - lag(b) || b.fit - a.fit);
  return {
    posteriors: placeRows(first.posteriors, count, origins, all.sequences.steps.shape[0]),
    runs: first.runs,
    start: first.name,
    sampled: covered.map((t) => origins[t]),
    rivals: tried.map(({ name, symbols, fit, contrast }) => ({
      name,
      symbols,
      isClose: lag({ contrast }) <= TIE && fit >= first.fit - CLOSE,
    })),
  };
}

/** A heavy-tailed penalty on the runs of classes whose mean length is far from the usual one. */
function unevennessOf(aligner: Aligner, posteriors: Float32Array): number {
  const { steps, runs } = aligner.tally(posteriors);
  const usual = sumOf(steps) / sumOf(runs);
  return sumOf(runs.map((count, k) => count && count * Math.log1p(Math.log((steps[k] + 1) / count / usual) ** 2)));
}

/**
 * The mean probability that a recording has its own claim and not a permuted one: its order backwards, or else another
 * recording's claim. It is 0.5 if the `scores` say nothing, and undefined if the claims do not differ.
 */
export async function contrastOf(
  { sequences, pause }: Aligner,
  scores: Float32Array,
  runs: RunModel,
): Promise<number | undefined> {
  const { claims, symbolCount: count } = sequences;
  const random = new Random(0);
  const wins = CONTRAST_SCALES.map((): number[] => []);
  const known = new Map<SymbolGraph, RunTrellis>();
  const trellisFor = (graph: SymbolGraph): RunTrellis =>
    known.get(graph) ?? (known.set(graph, trellisOf(graph, runs)).get(graph) as RunTrellis);
  for (let tries = 0, steps = 0; tries < MOST_PAIRS && steps < CONTRASTED_STEPS; tries++) {
    const pair = [random.pick(claims), random.pick(claims)];
    for (const [i, { start, end, graph }] of pair.entries()) {
      const rival = reversed(graph) ?? pair[1 - i].graph;
      if (rival === graph) continue;
      for (const [s, scale] of CONTRAST_SCALES.entries()) {
        const likelihoods = likelihoodsOf(scores.slice(start * count, end * count), count, scale);
        const [own, other] = [graph, rival].map((one) => trellisFor(one).forwardBackward(likelihoods, count));
        if (Number.isFinite(own - other)) wins[s].push(1 / (1 + Math.exp(other - own)));
      }
      steps += end - start;
    }
    await pause();
  }
  return wins.every(({ length }) => length > 0) ? Math.max(...wins.map(meanOf)) : undefined;
}

function reversed(graph: SymbolGraph): SymbolGraph | undefined {
  const symbols = [-1, ...graph.symbols.slice(1).reverse()];
  return isOrder(graph) && `${symbols}` !== `${graph.symbols}` ? { ...graph, symbols } : undefined;
}

/** Self-training from one start: each round trains the experts on the alignment, and aligns by their held-out scores. */
class SelfTraining {
  alignment: Alignment;
  readonly #aligner: Aligner;
  readonly #committee: Committee;
  readonly #recipe: Recipe;
  #gaussians?: { covered: number; model: Gaussians };
  #scores?: Float32Array;
  #hasConverged = false;

  constructor(aligner: Aligner, { seed, context }: SearchSettings, recipe: Recipe, { posteriors, runs }: Alignment) {
    [this.#aligner, this.#recipe] = [aligner, recipe];
    this.#committee = new Committee(aligner.sequences, context, seed, aligner.pause);
    this.alignment = { posteriors, runs: { ...runs, stages: runs.stages.map((stages) => recipe.stages ?? stages) } };
  }

  async train(rounds: number, effort = 1): Promise<void> {
    for (let round = 0; round < rounds && !this.#hasConverged; round++) {
      const { posteriors: before, runs } = this.alignment;
      const { symbolCount: count, labels } = this.#aligner.sequences;
      const isFirst = this.#scores === undefined;
      this.#scores = await this.#score(before, before === labels, effort);
      const posteriors = await this.#aligner.posteriors(likelihoodsOf(this.#scores.slice(), count), runs);
      this.#hasConverged = !isFirst && hasConverged(before, posteriors, count);
      // The folds teach each other, and would otherwise swap two readings back and forth.
      if (!isFirst) for (let i = 0; i < before.length; i++) posteriors[i] += DAMPING * (before[i] - posteriors[i]);
      this.alignment = { posteriors, runs: this.#aligner.reestimate({ posteriors, runs }, TRUST) };
    }
  }

  /** The log probability of the labelled steps under the last round's held-out scores, when they are not pinned. */
  async labelFit(): Promise<number> {
    const { symbolCount: count, labelled, labels, claims } = this.#aligner.sequences;
    const likelihoods = likelihoodsOf(this.scores.slice(), count, 1 / weightOf(this.#recipe));
    const posteriors = likelihoods.slice();
    const aligned = await this.#aligner.posteriors(likelihoods, this.alignment.runs, false);
    for (const { start, end } of claims) posteriors.set(aligned.subarray(start * count, end * count), start * count);
    const logs = Array.from(labelled, (t) =>
      Math.log(0.9 * posteriors[t * count + argmax(labels, t * count, count)] + 0.1 / count),
    );
    return sumOf(logs);
  }

  /** The log probability of the claims under the held-out scores, for each run. */
  claimFit(): Promise<number> {
    const { symbolCount: count, claims } = this.#aligner.sequences;
    const likelihoods = likelihoodsOf(this.scores.slice(), count, 0.5 / weightOf(this.#recipe));
    return this.#aligner.claimFit(likelihoods, runsUnder(claims, this.alignment.posteriors, count));
  }

  /** [steps, symbols]: the last round's held-out log scores. */
  get scores(): Float32Array {
    return this.#scores as Float32Array;
  }

  dispose(): void {
    this.#committee.reset();
  }

  /** The labels alone are too few to leave any out, or to fit Gaussians to. */
  async #score(posteriors: Float32Array, fromLabels: boolean, effort: number): Promise<Float32Array> {
    const [committee, recipe] = [this.#committee, this.#recipe];
    const { steps, symbolCount: count } = this.#aligner.sequences;
    if (recipe.network)
      await committee.trainNetworks(posteriors, effort * ROUND.steps, { crossed: !fromLabels, shift: ROUND.shift });
    await committee.growForests(posteriors, (fromLabels ? 2 : 1) * ROUND.trees, ROUND.treeSteps, !fromLabels);
    const scores = blended(recipe, priorOf(posteriors, count), {
      network: recipe.network ? committee.networkOpinion() : undefined,
      forest: committee.forestOpinion(),
    });
    if (fromLabels || recipe.gaussians === 0) return scores;
    const covered = coveredSteps(posteriors, count);
    if (this.#gaussians?.covered !== covered.length) {
      this.#gaussians = { covered: covered.length, model: new Gaussians(steps, covered, count) };
    }
    const likelihoods = likelihoodsOf(this.#gaussians.model.scores(posteriors, "shared"), count, 0.3, 1e-3);
    for (let i = 0; i < scores.length; i++) scores[i] += recipe.gaussians * Math.log(likelihoods[i]);
    return scores;
  }
}

/** The alignment that knows only the labels. */
function fromLabels({ sequences: { labels, symbolCount }, usualLength }: Aligner): Alignment {
  return { posteriors: labels, runs: evenRuns(Array(symbolCount).fill(usualLength)) };
}

export async function search(all: Aligner, space: Space, settings: SearchSettings): Promise<Search> {
  const { sample, origins } = sampleOf(all.sequences, TRIAL_STEPS.least, TRIAL_STEPS.most);
  const aligner = sample === all.sequences ? all : new Aligner(sample, all.usualLength, all.pause);
  const { labelled, labels, symbolCount: count } = sample;
  const ranked = await rankStarts(aligner, space, settings);
  const usual = aligner.isLoose ? { ...ALL_EXPERTS, gaussians: 0, prior: 0.5 } : ALL_EXPERTS;
  const rounds = aligner.isLoose ? TRIAL_ROUNDS : ROUNDS;
  const unlabelled = new SelfTraining(aligner, settings, usual, ranked);
  await unlabelled.train(TRIAL_ROUNDS);
  const best = aligner.isLoose ? "told held-out recordings' claims apart" : "fitted the frames and the claims";
  let chosen = {
    training: unlabelled,
    recipe: usual,
    start: ranked.start,
    reason: `Of ${ranked.rivals.length} starts, it ${best} best.`,
  };
  if (new Set(Array.from(labelled, (t) => argmax(labels, t * count, count))).size > 1) {
    const tried = [];
    for (const [start, recipe] of [
      ["the labels", usual],
      ["the labels, with the forest alone", FOREST_ALONE],
    ] as const) {
      const training = new SelfTraining(aligner, settings, recipe, fromLabels(aligner));
      await training.train(rounds);
      training.dispose();
      const [labelFit, claimFit] = [await training.labelFit(), await training.claimFit()];
      tried.push({ training, recipe, start, labelFit, fit: labelFit + CLAIM_RUNS * claimFit });
    }
    const rival = tried[argmax(tried.map(({ fit }) => fit))];
    if (rival.labelFit > (await unlabelled.labelFit()) + HEAD_START) {
      chosen = {
        ...rival,
        reason: `It predicted held-out labels better than the best of ${ranked.rivals.length} other starts.`,
      };
    }
  }
  if (chosen.training === unlabelled) await unlabelled.train(rounds - TRIAL_ROUNDS);
  unlabelled.dispose();
  const {
    start,
    reason,
    recipe,
    training: { alignment },
  } = chosen;
  let whole = alignment;
  if (aligner !== all) {
    const posteriors = placeRows(alignment.posteriors, count, origins, all.sequences.steps.shape[0]);
    const training = new SelfTraining(all, settings, recipe, { ...alignment, posteriors });
    await training.train(1, 3);
    whole = training.alignment;
    training.dispose();
  }
  const crossValidated = chosen.training === unlabelled ? undefined : await crossValidate(aligner, settings, recipe);
  const judged = crossValidated && { sequences: sample, scores: crossValidated };
  return { ...ranked, ...whole, sampled: ranked.sampled.map((t) => origins[t]), start, reason, judged };
}

/**
 * An alignment that grew from the labels carries each of them into every fold. So it is grown again without each third
 * of them in turn, to give scores [steps, symbols] of which those around a label owe nothing to it.
 */
async function crossValidate(aligner: Aligner, settings: SearchSettings, recipe: Recipe): Promise<Float32Array> {
  const { sequences, usualLength, pause } = aligner;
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
    const own = placeRows(pickRows(labels, count, kept), count, kept, labels.length / count);
    const without = new Aligner({ ...sequences, labelled: kept, labels: own }, usualLength, pause);
    const training = new SelfTraining(
      without,
      settings,
      recipe,
      kept.length > 0 ? fromLabels(without) : await without.flat(fromLabels(without).runs),
    );
    await training.train(TRIAL_ROUNDS);
    training.dispose();
    // Each step takes the scores of the run that left out the label nearest to it.
    for (const [i, t] of labelled.entries()) {
      if (foldOf[i] !== fold) continue;
      const start = i === 0 ? 0 : Math.ceil((labelled[i - 1] + t + 1) / 2);
      const end = i + 1 === labelled.length ? labels.length / count : Math.ceil((t + labelled[i + 1] + 1) / 2);
      for (let at = start * count; at < end * count; at++) scores[at] = training.scores[at] / weightOf(recipe);
    }
  }
  return scores;
}
