/** Ops that carry a value along an axis. */
import { TempogradError } from "../../errors.ts";
import type { Axis, DeviceArray, Kernels } from "../../kernels/backend.ts";
import { checkKeys } from "../../options.ts";
import { show } from "../../text.ts";
import { op, result } from "../scope.ts";
import { along, checkAxis, shapeError } from "../shapes.ts";
import type { Operand, Tensor } from "../tensor.ts";
import { listLeaves, mapTree, type Tensors, withLeaves } from "../tree.ts";
import { unstack } from "./indexing.ts";
import { range, stack } from "./movement.ts";

/**
 * Running sums in log₂ size rounds: the sums of neighbouring pairs are summed first, and give every second entry. So the
 * work is linear on any back end, and rounding error grows only with the log of the length.
 */
function runningSums(kernels: Kernels, x: DeviceArray, axis: Axis, backwards: boolean): DeviceArray {
  const { outer, size, inner } = axis;
  if (size < 2 || x.length === 0) return x;
  const zeros = kernels.fill(outer * inner, 0);
  if (size % 2) {
    const even = { outer, size: size + 1, inner };
    return range(kernels, runningSums(kernels, kernels.concat([x, zeros], outer), even, backwards), even, 0, size);
  }
  const half = { outer, size: size / 2, inner };
  const pairs = { outer: outer * half.size, size: 2, inner };
  const add = (a: DeviceArray, b: DeviceArray): DeviceArray =>
    kernels.binary("add", a, b, { shape: [a.length], aStrides: [1], bStrides: [1] });
  const [first, second] = [0, 1].map((k) => range(kernels, x, pairs, k, k + 1));
  const through = runningSums(kernels, add(first, second), half, backwards);
  const shifted = backwards
    ? [range(kernels, through, half, 1, half.size), zeros]
    : [zeros, range(kernels, through, half, 0, half.size - 1)];
  const halfway = add(kernels.concat(shifted, outer), backwards ? second : first);
  return kernels.concat(backwards ? [through, halfway] : [halfway, through], pairs.outer);
}

/** Each entry becomes the sum of those up to it along an axis. */
export function cumsum(x: Operand, axis = 0): Tensor {
  return op("cumsum", [x], (kernels, x) => {
    const layout = along(x.shape, checkAxis("cumsum", x.shape, axis));
    return result(runningSums(kernels, x.array, layout, false), x.shape, [x], (g) => [
      () => result(runningSums(kernels, g.array, layout, true), x.shape),
    ]);
  });
}

export interface ScanOptions {
  /** The axis of the steps, in the inputs and in the outputs. Default: 0. */
  readonly axis?: number;
  /** Go from the last step to the first. The outputs keep the inputs' order. Default: false. */
  readonly reverse?: boolean;
}

/**
 * Calls `step(carry, input)` on each position of `inputs` along an axis. It returns `[carry, output]`, and `scan` gives
 * the last carry and the outputs, stacked. Each of the three may be a tree of tensors, and the output may be left out.
 */
export function scan<Carry, Inputs, Output = undefined>(
  step: (carry: Tensors<Carry>, input: Tensors<Inputs>) => readonly [Tensors<Carry>, Output?],
  initial: Carry,
  inputs: Inputs,
  options: ScanOptions = {},
): [Tensors<Carry>, Tensors<Output>] {
  if (typeof step !== "function") throw new TempogradError("bad-use", `scan takes a function, not ${show(step)}.`);
  checkKeys("scan", options, ["axis", "reverse"]);
  const { axis = 0, reverse = false } = options;
  const columns = listLeaves(inputs, (leaf) => unstack(leaf, axis));
  const steps = columns[0]?.length ?? 0;
  if (steps === 0 || columns.some(({ length }) => length !== steps)) {
    const lengths = columns.map(({ length }) => length);
    throw shapeError("scan", [lengths], "These are its inputs' numbers of steps, which must be equal and at least 1.");
  }
  let carry = mapTree(initial, (leaf) => leaf);
  let like: Output | undefined;
  const outputs = new Array<Operand[]>(steps);
  for (let done = 0; done < steps; done++) {
    const t = reverse ? steps - 1 - done : done;
    const returned = step(
      carry,
      withLeaves(
        inputs,
        columns.map((column) => column[t]),
      ),
    );
    if (!Array.isArray(returned) || returned.length < 1 || returned.length > 2) {
      throw new TempogradError("bad-use", `scan's function must return [carry, output], not ${show(returned)}.`);
    }
    [carry, like] = returned;
    outputs[t] = listLeaves(like, (leaf) => leaf);
  }
  if (outputs.some(({ length }) => length !== outputs[0].length)) {
    throw new TempogradError("bad-use", "scan's function must return outputs of the same form at every step.");
  }
  const stacked = outputs[0].map((_, i) =>
    stack(
      outputs.map((leaves) => leaves[i]),
      axis,
    ),
  );
  return [carry, withLeaves(like as Output, stacked)];
}
