/** Pooling, as one sweep over each place in the window. */
import type { Windows } from "../backend.ts";
import { COPY, MAX_INTO } from "./elementwise.ts";
import { v128 } from "./instructions.ts";
import type { Machine } from "./machine.ts";
import { filled, type Strided, sweep, sweeper, sweepFlat } from "./sweep.ts";

const ADD_PRODUCT = sweeper(3, (lanes, [y, a, b]) => y.set(lanes.multiplyAdd(a.value, b.value, y.value)));

/** One over a window's size, at every index. */
const shareOf = (machine: Machine, shape: number[]): Strided => [
  filled(machine, 1, 1 / (shape[1] * shape[2])),
  shape.map(() => 0),
];

/** An entry that equals its window's largest takes what is left of the window's gradient. */
const CLAIM = sweeper(4, (lanes, [dx, x, largest, left], local) => {
  const taken = local("v128");
  return [
    dx.set(lanes.add(dx.value, taken.tee(v128.and(left.value, lanes.eq(x.value, largest.value))))),
    left.set(v128.xor(left.value, taken)),
  ];
});

/** The axes [image, window row, window column, row, column, channel], and the strides of the input and the output. */
function poolWalk({ batch, rows, columns, channels }: Windows): number[][] {
  const [inRow, outRow] = [columns.input * channels, columns.output * channels];
  return [
    [batch, rows.window, columns.window, rows.output, columns.output, channels],
    [rows.input * inRow, inRow, channels, rows.stride * inRow, columns.stride * channels, 1],
    [rows.output * outRow, 0, 0, outRow, channels, 1],
  ];
}

/** `y` holds −∞ for a maximum, and zeros for a mean. */
export function pool(machine: Machine, op: "max" | "mean", y: number, x: number, windows: Windows): void {
  const [shape, input, output] = poolWalk(windows);
  if (op === "max") sweep(machine, MAX_INTO, shape, [y, output], [x, input]);
  else sweep(machine, ADD_PRODUCT, shape, [y, output], [x, input], shareOf(machine, shape));
}

/** `dx` holds zeros. */
export function poolGradient(
  machine: Machine,
  op: "max" | "mean",
  dx: number,
  x: number,
  g: number,
  windows: Windows,
): void {
  const [shape, input, output] = poolWalk(windows);
  if (op === "mean") {
    sweep(machine, ADD_PRODUCT, shape, [dx, input], [g, output], shareOf(machine, shape));
    return;
  }
  const length = windows.batch * output[0];
  const [largest, left] = [filled(machine, length, -Infinity), machine.allocate(length)];
  pool(machine, op, largest, x, windows);
  sweepFlat(machine, COPY, length, [left, g]);
  sweep(machine, CLAIM, shape, [dx, input], [x, input], [largest, output], [left, output]);
}
