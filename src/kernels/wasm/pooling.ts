/** Pooling: small windows in one pass, and others as one sweep over each place in the window. */
import type { Windows } from "../backend.ts";
import { COPY, larger, MAX_INTO } from "./accumulate.ts";
import { v128 } from "./instructions.ts";
import { type Machine, range } from "./machine.ts";
import { fill, filled, type Strided, sweep, sweeper, sweepFlat } from "./sweep.ts";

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

/** Windows of at most this many places have a kernel that takes them in one pass. */
const MOST_PLACES = 4;

/** For each size of window, over the result and then each place of the window. */
const LARGEST = range(MOST_PLACES + 1).map((places) =>
  sweeper(1 + places, (lanes, [y, ...cells], local) => {
    const [most, x] = [local("v128"), local("v128")];
    return [
      most.set(cells[0].value),
      cells.slice(1).map(({ value }) => [x.set(value), most.set(larger(lanes, most, x))]),
      y.set(most),
    ];
  }),
);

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

const withoutWindow = (values: number[]): number[] => values.toSpliced(1, 2);

/** An array of the input's shape as an operand for each place in the window. */
function placesOf(machine: Machine, address: number, shape: number[], input: number[]): Strided[] {
  return range(shape[1] * shape[2]).map((place) => [
    machine.at(address, Math.floor(place / shape[2]) * input[1] + (place % shape[2]) * input[2]),
    withoutWindow(input),
  ]);
}

export function pool(machine: Machine, op: "max" | "mean", y: number, x: number, windows: Windows): void {
  const [shape, input, output] = poolWalk(windows);
  const places = shape[1] * shape[2];
  if (op === "max" && places <= MOST_PLACES) {
    sweep(
      machine,
      LARGEST[places],
      withoutWindow(shape),
      [y, withoutWindow(output)],
      ...placesOf(machine, x, shape, input),
    );
    return;
  }
  fill(machine, y, windows.batch * output[0], op === "max" ? -Infinity : 0);
  if (op === "max") sweep(machine, MAX_INTO, shape, [y, output], [x, input]);
  else sweep(machine, ADD_PRODUCT, shape, [y, output], [x, input], shareOf(machine, shape));
}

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
