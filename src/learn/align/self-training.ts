import { type Blend, blended } from "../model/decoder.ts";
import {
  type Aligner,
  type Alignment,
  coveredSteps,
  hasConverged,
  likelihoodsOf,
  priorOf,
  runsUnder,
} from "./aligner.ts";
import { Committee } from "./committee.ts";
import { Gaussians } from "./gaussians.ts";
import type { SearchSettings } from "./ranking.ts";
import { centredSteps } from "./sequences.ts";
import { FLOOR } from "./starts.ts";
import { selectTrees } from "./tree-selection.ts";

/** How one round scores the steps. */
export interface Recipe extends Omit<Blend, "linear"> {
  readonly gaussians: number;
  readonly stages?: number;
  /** Whether the claims select the first trees, which grow from the labels. */
  readonly selectsTrees?: boolean;
}

const EXPERTS = { network: 0.4, forest: 0.5, gaussians: 0.5 };

export const RECIPES = {
  /** A start from the order has classes of too even a size. Dividing by little of the prior lets common ones grow back. */
  order: { ...EXPERTS, prior: 0.25 },
  /** A start from the labels has their sizes about right, and dividing by most of the prior keeps them so. */
  labels: { ...EXPERTS, prior: 0.75 },
  /** Where thresholds on a few features decide the class, the other experts only blur what the forest finds. */
  forest: { network: 0, forest: 1.5, gaussians: 0, prior: 0, stages: 1 },
  /** A loose claim would not stop a Gaussian from taking over any cluster near it. */
  loose: { ...EXPERTS, gaussians: 0, prior: 0.5 },
} as const satisfies Record<string, Recipe>;

/** What a member learns in a round: far less than the final experts do, since only the boundaries are at stake. */
const ROUND = { steps: 60, shift: 0.7 };
/** See `Aligner.reestimate`. */
const TRUST = 0.7;
/** The share of the last round's posteriors that a round keeps. */
const DAMPING = 0.3;
const GAUSSIAN_SCALE = 0.3;

/** Self-training from one start: each round trains the experts on the alignment, and aligns by their held-out scores. */
export class SelfTraining {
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

  /** The log probability of the labels under the last round's held-out scores. */
  labelFit(): Promise<number> {
    return this.#aligner.labelFit(likelihoodsOf(this.scores, this.#aligner.sequences.symbolCount), this.alignment.runs);
  }

  /** The log probability of the claims under the held-out scores, for each run. */
  claimFit(): Promise<number> {
    const { symbolCount: count, claims } = this.#aligner.sequences;
    const likelihoods = likelihoodsOf(this.scores, count, 0.5);
    return this.#aligner.claimFit(likelihoods, runsUnder(claims, this.alignment.posteriors, count));
  }

  /** [steps, symbols]: a copy of the last round's held-out log scores, scaled to be those of one expert. */
  get scores(): Float32Array {
    const { network, forest } = this.#recipe;
    return (this.#scores as Float32Array).map((score) => score / (network + forest));
  }

  /** The labels alone are too few to leave any out, or to fit Gaussians to. */
  async #score(posteriors: Float32Array, fromLabels: boolean, effort: number): Promise<Float32Array> {
    const [committee, recipe] = [this.#committee, this.#recipe];
    const { symbolCount: count } = this.#aligner.sequences;
    if (recipe.network)
      await committee.trainNetworks(posteriors, effort * ROUND.steps, { crossed: !fromLabels, shift: ROUND.shift });
    if (fromLabels && recipe.selectsTrees) {
      await committee.selectForest(posteriors, (grow) => selectTrees(this.#aligner, this.alignment.runs, grow));
    } else await committee.growForests(posteriors, fromLabels ? { trees: 16, crossed: false } : {});
    const scores = blended({ ...recipe, linear: 0 }, priorOf(posteriors, count), {
      network: recipe.network ? committee.networkOpinion() : undefined,
      forest: committee.forestOpinion(),
    });
    if (fromLabels || recipe.gaussians === 0) return scores;
    const covered = coveredSteps(posteriors, count);
    if (this.#gaussians?.covered !== covered.length) {
      this.#gaussians = {
        covered: covered.length,
        model: new Gaussians(centredSteps(this.#aligner.sequences), covered, count),
      };
    }
    const likelihoods = likelihoodsOf(this.#gaussians.model.scores(posteriors, "shared"), count, GAUSSIAN_SCALE, FLOOR);
    for (let i = 0; i < scores.length; i++) scores[i] += recipe.gaussians * Math.log(likelihoods[i]);
    return scores;
  }
}
