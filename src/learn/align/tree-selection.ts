/** Many unlike trees fit a few labels. The claims tell which of them have found the features that matter. */
import { range } from "../../statistics.ts";
import { type Forest, joinForests, votesOf } from "../model/forest.ts";
import type { RunModel } from "../model/runs.ts";
import type { Aligner } from "./aligner.ts";
import { sampleOf } from "./sequences.ts";

const TREES = { grown: 200, kept: 4 };
/** Trees are judged on about this many steps. Fewer are grown if trees × steps × symbols would be more than `work`. */
const JUDGED = { steps: 3000, work: 4e6 };
/** Added to a tree's vote for each symbol, so that its mistakes have a finite cost. */
const DOUBT = 0.1;

/** Of the trees that `grow` gives, the few under which the claims are likeliest. */
export async function selectTrees(all: Aligner, runs: RunModel, grow: () => Forest): Promise<Forest> {
  const aligner = all.over(sampleOf(all.sequences, JUDGED.steps).sample);
  const { steps, symbolCount: count } = aligner.sequences;
  const chosen = range(steps.shape[0]);
  const grown = Math.max(TREES.kept, Math.min(TREES.grown, JUDGED.work / chosen.length / count));
  const tried: { tree: Forest; fit: number }[] = [];
  while (tried.length < grown) {
    const tree = grow();
    const likelihoods = votesOf(tree, steps, chosen, count).map((vote) => vote + DOUBT);
    tried.push({ tree, fit: await aligner.claimFit(likelihoods, runs) });
  }
  const best = tried.sort((a, b) => b.fit - a.fit).slice(0, TREES.kept);
  return joinForests(best.map(({ tree }) => tree));
}
