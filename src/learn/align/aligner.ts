/** The two halves of expectation-maximisation that every start and round shares: posteriors, and run lengths. */

import type { Pause } from "../../event-loop.ts";
import { forwardBackward } from "../../kernels/forward-backward.ts";
import type { Random } from "../../random.ts";
import { argmax, argmaxRows, softmaxRows, sumOf } from "../../statistics.ts";
import type { Extent } from "../data/spans.ts";
import { bestRuns } from "../model/best-runs.ts";
import { fewestRuns, freeGraph, isLoose, isOrder, type SymbolGraph } from "../model/graphs.ts";
import { type RunModel, runsIn, trellisOf } from "../model/runs.ts";
import { evenRuns, fitRuns } from "./lengths.ts";
import type { Sequences } from "./sequences.ts";

export interface Alignment {
  /** [steps, symbols]. A step with neither a claim nor a label has a row of zeros. */
  readonly posteriors: Float32Array;
  readonly runs: RunModel;
}

/** A label that a claim contradicts, or a hint that it does, must leave some path. */
const EXCLUDED = 1e-20;
const NOISE = 0.1;
const CONVERGED = 0.004;
/** Scores are doubted this much when labels judge them, so that one mistake does not decide. */
const JUDGING_DOUBT = 0.1;
/** Where a `claimFit` is weighed against a `labelFit`, the claims count as this many of their runs. */
export const CLAIM_RUNS = 50;

export class Aligner {
  readonly sequences: Sequences;
  readonly pause: Pause;
  /** Whether most claims leave the number of runs open. */
  readonly isLoose: boolean;
  /** The mean length of a run, in steps, as the claims have it. */
  readonly usualLength: number;
  /** [steps, symbols]: what the hints multiply the likelihoods by. */
  readonly #tilt?: Float32Array;

  constructor(sequences: Sequences, usualLength: number, pause: Pause) {
    [this.sequences, this.usualLength, this.pause] = [sequences, usualLength, pause];
    const loose = new Set([...new Set(sequences.claims.map(({ graph }) => graph))].filter(isLoose));
    this.isLoose = 2 * sequences.claims.filter(({ graph }) => loose.has(graph)).length > sequences.claims.length;
    if (sequences.hints.length > 0) this.#tilt = tiltOf(sequences, usualLength);
  }

  /** The same aligner, for other sequences of the same kind. */
  over(sequences: Sequences): Aligner {
    return sequences === this.sequences ? this : new Aligner(sequences, this.usualLength, this.pause);
  }

  /** The posteriors, given `likelihoods` [steps, symbols], which it overwrites. Labels pin their steps unless told not to. */
  async posteriors(likelihoods: Float32Array, runs: RunModel, pins = true): Promise<Float32Array> {
    const { symbolCount: count, claims, labelled, labels } = this.sequences;
    const tilt = this.#tilt;
    if (tilt) for (let i = 0; i < tilt.length; i++) likelihoods[i] *= tilt[i];
    for (const t of pins ? labelled : []) {
      for (let at = t * count; at < (t + 1) * count; at++) likelihoods[at] = labels[at] ? 1 : EXCLUDED;
    }
    const posteriors = new Float32Array(likelihoods.length);
    for (const { start, end, graph } of claims) {
      const trellis = trellisOf(graph, runs, end - start);
      const [own, out] = [likelihoods, posteriors].map((rows) => rows.subarray(start * count, end * count));
      // Sharp likelihoods can push every path that meets the claim out of the beam.
      for (let tries = 0; tries < 8 && forwardBackward(trellis, own, count, out) === -Infinity; tries++) {
        for (let i = 0; i < own.length; i++) own[i] = (own[i] + EXCLUDED) ** 0.25;
      }
      await this.pause();
    }
    for (const t of pins ? labelled : []) posteriors.set(labels.subarray(t * count, (t + 1) * count), t * count);
    return posteriors;
  }

  /** log P(claims | steps) for each run that they name, given `likelihoods` [steps, symbols]. */
  async claimFit(likelihoods: Float32Array, model: RunModel): Promise<number> {
    const { symbolCount: count, claims } = this.sequences;
    const free = trellisOf(freeGraph(count), model);
    let [total, runs] = [0, 0];
    for (const { start, end, graph } of claims) {
      runs += fewestRuns(graph);
      const own = likelihoods.subarray(start * count, end * count);
      const logP = forwardBackward(trellisOf(graph, model), own, count) - forwardBackward(free, own, count);
      total += Math.max(logP, (end - start) * Math.log(EXCLUDED));
      await this.pause();
    }
    return total / runs;
  }

  /** The log probability of the labelled steps when they are not pinned, given `likelihoods`, which it overwrites. */
  async labelFit(likelihoods: Float32Array, runs: RunModel): Promise<number> {
    const { symbolCount: count, labelled, labels, claims } = this.sequences;
    if (labelled.length === 0) return 0;
    const posteriors = likelihoods.slice();
    const aligned = await this.posteriors(likelihoods, runs, false);
    for (const { start, end } of claims) posteriors.set(aligned.subarray(start * count, end * count), start * count);
    const logs = Array.from(labelled, (t) =>
      Math.log((1 - JUDGING_DOUBT) * posteriors[t * count + argmax(labels, t * count, count)] + JUDGING_DOUBT / count),
    );
    return sumOf(logs);
  }

  /** The alignment that knows nothing of the steps' features. `random` adds a little noise, which breaks the claims' ties. */
  async flat(runs: RunModel, random?: Random): Promise<Alignment> {
    const likelihoods = new Float32Array(this.sequences.labels.length).map(() => 1 + NOISE * (random?.uniform() ?? 0));
    return { posteriors: await this.posteriors(likelihoods, runs), runs };
  }

  /** For each symbol, the steps and the runs that it has under the claims. */
  tally(posteriors: Float32Array): { steps: number[]; runs: number[] } {
    const { symbolCount: count, claims } = this.sequences;
    const [steps, runs] = [Array(count).fill(0), Array(count).fill(0)];
    for (const { start, end, graph } of claims) {
      const own = posteriors.subarray(start * count, end * count);
      for (let at = 0; at < own.length; at += count) for (let k = 0; k < count; k++) steps[k] += own[at + k];
      const order = isOrder(graph)
        ? graph.symbols.slice(1)
        : runsIn(argmaxRows(own, count)).map(({ symbol }) => symbol);
      for (const symbol of order) runs[symbol]++;
    }
    return { steps, runs };
  }

  /**
   * The next model of runs. Each mean length moves only `trust` of the way, in its logarithm, from the usual length to
   * its own. With full trust, a symbol that is squeezed into single steps by chance would stay so.
   */
  reestimate({ posteriors, runs }: Alignment, trust: number): RunModel {
    const tally = this.tally(posteriors);
    const usual = sumOf(tally.steps) / sumOf(tally.runs);
    const lengths = tally.steps.map(
      (steps, k) => usual * (tally.runs[k] ? (steps + 1e-3) / tally.runs[k] / usual : 1) ** trust,
    );
    if (!this.isLoose) return { ...runs, lengths };
    return { ...runsUnder(this.sequences.claims, posteriors, lengths.length), lengths, stages: runs.stages };
  }
}

/** The model of the runs of each step's likeliest symbol. */
export function runsUnder(extents: readonly Extent[], posteriors: Float32Array, count: number): RunModel {
  return fitRuns(
    extents.map(({ start, end }) => runsIn(argmaxRows(posteriors.subarray(start * count, end * count), count))),
    count,
  );
}

/**
 * A hint's message: how much likelier it makes each symbol at each step of its span. Every step of a run repeats that
 * news, so each carries its share of it.
 */
function tiltOf({ hints, symbolCount: count, labels }: Sequences, usualLength: number): Float32Array {
  const runs = evenRuns(Array(count).fill(usualLength), 1);
  const tilt = new Float32Array(labels.length).fill(1);
  const known = new Map<SymbolGraph, Map<number, Float32Array>>();
  for (const { start, end, graph, weight } of hints) {
    const byLength = known.get(graph) ?? new Map<number, Float32Array>();
    known.set(graph, byLength);
    let given = byLength.get(end - start);
    if (!given) {
      given = new Float32Array((end - start) * count).fill(1 / count);
      forwardBackward(trellisOf(graph, runs), given.slice(), count, given);
      byLength.set(end - start, given);
    }
    const power = weight / Math.min(usualLength, end - start);
    for (let i = 0; i < given.length; i++) {
      tilt[start * count + i] = Math.max(
        EXCLUDED ** Math.min(1, weight),
        tilt[start * count + i] * (count * given[i]) ** power,
      );
    }
  }
  return tilt;
}

/** Likelihoods from log scores, in place. `floor` bounds what one step can cost, so that a stray one can lie in any run. */
export function likelihoodsOf(scores: Float32Array, count: number, scale = 1, floor = 0): Float32Array {
  softmaxRows(scores, count, scale);
  if (floor) for (let i = 0; i < scores.length; i++) scores[i] += floor;
  return scores;
}

/** Whether a round has moved so few of the steps that more rounds would not pay. */
export function hasConverged(before: Float32Array, after: Float32Array, count: number): boolean {
  let moved = 0;
  for (let i = 0; i < before.length; i++) moved += Math.abs(after[i] - before[i]) / 2;
  return moved < CONVERGED * (before.length / count);
}

/** The steps that have a row of posteriors. */
export function coveredSteps(posteriors: Float32Array, count: number): Int32Array {
  const covered = new Int32Array(posteriors.length / count);
  let found = 0;
  for (let t = 0; t < covered.length; t++) {
    let total = 0;
    for (let k = 0; k < count; k++) total += posteriors[t * count + k];
    if (total > 0) covered[found++] = t;
  }
  return covered.subarray(0, found);
}

/** Each step's likeliest symbol, or −1 where it has no posteriors. */
export function symbolsUnder(posteriors: Float32Array, count: number): Int32Array {
  const symbols = new Int32Array(posteriors.length / count).fill(-1);
  for (const t of coveredSteps(posteriors, count)) symbols[t] = argmax(posteriors, t * count, count);
  return symbols;
}

/** Each symbol's share of the steps, with one imagined step for each. */
export function priorOf(posteriors: Float32Array, count: number): number[] {
  const totals = new Float64Array(count).fill(1);
  for (let at = 0; at < posteriors.length; at += count) for (let k = 0; k < count; k++) totals[k] += posteriors[at + k];
  const total = sumOf(totals);
  return Array.from(totals, (steps) => steps / total);
}

/** Each step's symbol on the best path through its recording under no claim, given log `scores` [steps, symbols]. */
export function decodeFreely(
  recordings: readonly Extent[],
  scores: Float32Array,
  runs: RunModel,
  scale = 1,
): Int32Array {
  const count = runs.lengths.length;
  const trellis = trellisOf(freeGraph(count), runs);
  const symbols = new Int32Array(scores.length / count).fill(-1);
  for (const { start, end } of recordings) {
    for (const run of bestRuns(trellis, scores.subarray(start * count, end * count), count, scale) ?? []) {
      symbols.fill(run.symbol, start + run.start, start + run.end);
    }
  }
  return symbols;
}
