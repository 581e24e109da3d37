import { viterbi } from "../../kernels/viterbi.ts";
import { type Run, type RunTrellis, runsIn } from "./runs.ts";

/** The runs of the best path, given log `scores` [steps, symbols], which count `scale` times. */
export function bestRuns(trellis: RunTrellis, scores: Float32Array, symbolCount: number, scale = 1): Run[] | undefined {
  const row = new Float64Array(symbolCount);
  const path = viterbi(trellis, scores.length / symbolCount, (step) => {
    for (let k = 0; k < symbolCount; k++) row[k] = scale * scores[step * symbolCount + k];
    return row;
  });
  const symbols = path?.map((edge) => trellis.graph.edgeGuard[edge]);
  return path && runsIn(symbols as Int32Array, (step) => trellis.begins[path[step]]);
}
