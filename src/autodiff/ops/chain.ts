import { BATCH_OPTIONS, type BatchOptions, inputOf, type ProgramOf, readBatch } from "../../gltl/batch.ts";
import { lowerClaim } from "../../gltl/claim.ts";
import { transcriptProgram } from "../../gltl/transcripts.ts";
import { checkKeys } from "../../options.ts";
import { isTracked, op, result } from "../scope.ts";
import type { Operand, Tensor } from "../tensor.ts";

export type ChainOptions = BatchOptions<Operand>;

const programOf: ProgramOf = (claim, vocabulary, rate) =>
  transcriptProgram(claim, vocabulary, rate) ?? lowerClaim(claim, vocabulary, rate).program;

/**
 * log P(claim | rows) for each trajectory, [B], as `score` gives it. The forward and backward sweeps are one kernel, so
 * the tape holds one gradient for the rows rather than a state vector for each step.
 */
export function chain(options: ChainOptions): Tensor {
  checkKeys("chain", options, BATCH_OPTIONS);
  const input = inputOf("chain", options);
  return op("chain", [options[input] as Operand], (kernels, x) => {
    const batch = readBatch(options, input, x.shape, programOf);
    const { logP, gradient } = kernels.chain(x.array, batch, isTracked(x));
    const { starts, layout } = batch;
    return result(logP, [starts.length], [x], (g) => [
      () => {
        const owners = new Int32Array(x.size / layout.width);
        for (let b = 1; b < starts.length; b++) owners.fill(b, starts[b], starts[b + 1]);
        const scales = kernels.gather(g.array, owners, { outer: 1, size: starts.length, inner: 1 });
        const byRow = { shape: [owners.length, layout.width], aStrides: [layout.width, 1], bStrides: [1, 0] };
        return result(kernels.binary("mul", gradient as typeof logP, scales, byRow), x.shape);
      },
    ]);
  });
}
