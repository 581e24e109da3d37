/** Pooling: small windows in one pass, and others as one sweep over each place in the window. */
import type { Windows } from "../backend.ts";
import { larger, MAX_INTO } from "./accumulate.ts";
import { type Machine, range } from "./machine.ts";
import { fill, filled, type Strided, sweep, sweeper } from "./sweep.ts";

export const ADD_PRODUCT = sweeper(3, (lanes, [y, a, b]) => y.set(lanes.multiplyAdd(a.value, b.value, y.value)));

/** One over a window's size, at every index. */
export const shareOf = (machine: Machine, shape: number[]): Strided => [
  filled(machine, 1, 1 / (shape[1] * shape[2])),
  shape.map(() => 0),
];

/** The axes [image, window row, window column, row, column, channel], and the strides of the input and the output. */
export function poolWalk({ batch, rows, columns, channels }: Windows): number[][] {
  const [inRow, outRow] = [columns.input * channels, columns.output * channels];
  return [
    [batch, rows.window, columns.window, rows.output, columns.output, channels],
    [rows.input * inRow, inRow, channels, rows.stride * inRow, columns.stride * channels, 1],
    [rows.output * outRow, 0, 0, outRow, channels, 1],
  ];
}

/** Windows of at most this many places have a kernel that takes them in one pass. */
export const MOST_PLACES = 4;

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

export const withoutWindow = (values: number[]): number[] => values.toSpliced(1, 2);

/** An array of the input's shape as an operand for each place in the window. */
export function placesOf(machine: Machine, address: number, shape: number[], input: number[]): Strided[] {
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
