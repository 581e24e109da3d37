import { TempogradError } from "../../errors.ts";
import { checkNumber } from "../../options.ts";
import type { Random } from "../../random.ts";
import { show } from "../../text.ts";
import { op, result } from "../scope.ts";
import type { Operand, Tensor } from "../tensor.ts";

/** Zeroes each entry with probability `rate`, and scales the rest to keep the mean. Without `random` it does nothing. */
export function dropout(x: Operand, rate: number, random: Random | undefined): Tensor {
  checkNumber("dropout's rate", rate, "at least 0 and below 1", (p) => p >= 0 && p < 1);
  if (random !== undefined && typeof random?.uint32 !== "function") {
    throw new TempogradError("bad-option", `dropout takes a stream such as new Random(1), not ${show(random)}.`);
  }
  return op("dropout", [x], (kernels, x) => {
    if (!random || rate === 0) return x;
    // The mask is a function of the seed, so the backward pass draws it again rather than storing it.
    const seed = random.uint32();
    return result(kernels.dropout(x.array, rate, seed), x.shape, [x], (g) => [
      () => result(kernels.dropout(g.array, rate, seed), x.shape),
    ]);
  });
}
