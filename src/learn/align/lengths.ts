/** Estimates of how long runs last, and which follows which. */
import { meanOf, sumOf } from "../../statistics.ts";
import { MOST_STAGES, type Run, type RunModel } from "../model/runs.ts";

/** Runs of these mean lengths, in any order. */
export function evenRuns(lengths: readonly number[], stages: number = MOST_STAGES): RunModel {
  return {
    lengths,
    stages: lengths.map(() => stages),
    initial: lengths.map(() => 1 / lengths.length),
    transitions: lengths.map((_, from) => lengths.map((_, to) => (from === to ? 0 : 1 / (lengths.length - 1)))),
  };
}

/** Fits a model to each recording's runs. Every estimate is smoothed by one imagined run of the usual length. */
export function fitRuns(recordings: readonly (readonly Run[])[], symbolCount: number): RunModel {
  const zeros = (): number[] => Array(symbolCount).fill(0);
  const [runs, totals, squares, opening] = [zeros(), zeros(), zeros(), zeros()];
  const follows = runs.map(zeros);
  for (const own of recordings) {
    for (const [i, { start, end, symbol }] of own.entries()) {
      runs[symbol]++;
      totals[symbol] += end - start;
      squares[symbol] += (end - start) ** 2;
      (i === 0 ? opening : follows[own[i - 1].symbol])[symbol]++;
    }
  }
  const usual = Math.exp(meanOf(recordings.flat().map(({ start, end }) => Math.log(end - start))));
  const lengths = runs.map((count, k) => (totals[k] + usual) / (count + 1));
  const stages = lengths.map((mean, k) => {
    // r stages give a variance of mean² / r − mean. The imagined run is a whole mean away.
    const variance = (squares[k] - 2 * mean * totals[k] + (runs[k] + 1) * mean ** 2) / (runs[k] + 1);
    return Math.max(1, Math.min(MOST_STAGES, Math.round(mean ** 2 / (variance + mean))));
  });
  // Witten–Bell smoothing: the more kinds of run have followed a symbol, the likelier is a new one.
  const smoothed = (counts: readonly number[], except: number): number[] => {
    const fallback = runs.map((count, k) => (k === except ? 0 : count + 1));
    const scale = Math.max(1, counts.filter(Boolean).length) / (sumOf(fallback) || 1);
    const weights = counts.map((count, k) => (k === except ? 0 : count + scale * fallback[k]));
    const total = sumOf(weights) || 1;
    return weights.map((weight) => weight / total);
  };
  return { lengths, stages, initial: smoothed(opening, -1), transitions: follows.map(smoothed) };
}
