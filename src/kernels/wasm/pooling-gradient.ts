/** The gradient of pooling, apart from it so that a program that only predicts does not bundle these kernels. */
import type { Windows } from "../backend.ts";
import { COPY, larger } from "./accumulate.ts";
import { v128 } from "./instructions.ts";
import { type Machine, range } from "./machine.ts";
import { ADD_PRODUCT, MOST_PLACES, placesOf, pool, poolWalk, shareOf, withoutWindow } from "./pooling.ts";
import { fill, sweep, sweeper, sweepFlat } from "./sweep.ts";

/** An entry that equals its window's largest takes what is left of the window's gradient. */
const CLAIM = sweeper(4, (lanes, [dx, x, largest, left], local) => {
  const taken = local("v128");
  return [
    dx.set(lanes.add(dx.value, taken.tee(v128.and(left.value, lanes.eq(x.value, largest.value))))),
    left.set(v128.xor(left.value, taken)),
  ];
});

/** For each size of window, over each place of the input's gradient, each of the input, and the result's gradient. */
const FIRST_LARGEST = range(MOST_PLACES + 1).map((places) =>
  sweeper(2 * places + 1, (lanes, cells, local) => {
    const [most, left, taken, ...values] = range(3 + places).map(() => local("v128"));
    return [
      values.map((x, i) => [x.set(cells[places + i].value), most.set(i ? larger(lanes, most, x) : x)]),
      // Adding 0 turns −0 into 0, as summing into zeros does.
      left.set(lanes.add(cells[2 * places].value, lanes.const(0))),
      values.map((x, i) => [
        cells[i].set(taken.tee(v128.and(left, lanes.eq(x, most)))),
        left.set(v128.xor(left, taken)),
      ]),
    ];
  }),
);

export function poolGradient(
  machine: Machine,
  op: "max" | "mean",
  dx: number,
  x: number,
  g: number,
  windows: Windows,
): void {
  const [shape, input, output] = poolWalk(windows);
  const places = shape[1] * shape[2];
  const sweeps = [windows.rows, windows.columns];
  const isOnePass = op === "max" && places <= MOST_PLACES && sweeps.every(({ window, stride }) => window <= stride);
  const coversAll = sweeps.every((axis) => axis.window * axis.output === axis.input);
  if (!isOnePass || !coversAll) fill(machine, dx, windows.batch * input[0], 0);
  if (isOnePass) {
    const operands = [dx, x].flatMap((address) => placesOf(machine, address, shape, input));
    sweep(machine, FIRST_LARGEST[places], withoutWindow(shape), ...operands, [g, withoutWindow(output)]);
    return;
  }
  if (op === "mean") {
    sweep(machine, ADD_PRODUCT, shape, [dx, input], [g, output], shareOf(machine, shape));
    return;
  }
  const length = windows.batch * output[0];
  const [largest, left] = [machine.allocate(length), machine.allocate(length)];
  pool(machine, op, largest, x, windows);
  sweepFlat(machine, COPY, length, [left, g]);
  sweep(machine, CLAIM, shape, [dx, input], [x, input], [largest, output], [left, output]);
}
