/** The measures of action segmentation, which unlike accuracy punish flicker (Lea et al., 2017). */
import type { Run } from "./runs.ts";

export interface SegmentEvaluation {
  /** 1 − the edit distance between the true and the predicted order of runs, over the longer one: the recordings' mean. */
  readonly edit: number;
  /** The F1 score of predicted runs that overlap a true run of their symbol by half of their union or more. */
  readonly f1: number;
}

function editDistance(a: readonly Run[], b: readonly Run[]): number {
  const row = Int32Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    let diagonal = row[0]++;
    for (let j = 0; j < b.length; j++) {
      const best = Math.min(diagonal + Number(a[i].symbol !== b[j].symbol), row[j] + 1, row[j + 1] + 1);
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row[b.length];
}

function countHits(truth: readonly Run[], said: readonly Run[]): number {
  let [hits, next] = [0, 0];
  for (const run of truth) {
    while (next < said.length && said[next].end <= run.start) next++;
    for (let i = next; i < said.length && said[i].start < run.end; i++) {
      const { start, end, symbol } = said[i];
      const shared = Math.min(end, run.end) - Math.max(start, run.start);
      if (symbol !== run.symbol || 2 * shared < Math.max(end, run.end) - Math.min(start, run.start)) continue;
      hits++;
      next = i + 1;
      break;
    }
  }
  return hits;
}

/** Each recording's true and predicted runs, in order, over the same steps. */
export function evaluateSegments(
  recordings: readonly (readonly [readonly Run[], readonly Run[]])[],
): SegmentEvaluation {
  let [edit, hits, runs] = [0, 0, 0];
  for (const [truth, said] of recordings) {
    edit += 1 - editDistance(truth, said) / Math.max(truth.length, said.length);
    hits += countHits(truth, said);
    runs += truth.length + said.length;
  }
  return { edit: edit / recordings.length, f1: (2 * hits) / runs };
}
