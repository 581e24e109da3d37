import { rowMajorStrides, sizeOf } from "../../arrays.ts";
import type { View } from "../backend.ts";
import { COPY } from "./accumulate.ts";
import { type Code, call, func, type NewLocal, select } from "./assembler.ts";
import { advance, forRange, i32, type Lanes, v128 } from "./instructions.ts";
import { kernelFamily, type Machine, range } from "./machine.ts";
import { sweep } from "./sweep.ts";

/** A matrix in the heap whose rows are `stride` numbers apart. */
export type Rows = readonly [address: number, stride: number];

/** The side of a tile whose source and target both fit the first-level cache. */
const TILE = 64;

export function copyRows(
  machine: Machine,
  [y, yStride]: Rows,
  [x, xStride]: Rows,
  rows: number,
  columns: number,
): void {
  sweep(machine, COPY, [rows, columns], [y, [yStride, 1]], [x, [xStride, 1]]);
}

/** Gives `use` the transpose of a square of vectors. */
export function transposed(
  lanes: Lanes,
  local: NewLocal,
  square: readonly Code[],
  use: (turned: Code[]) => Code,
): Code {
  // Interleaving the first half of the vectors with the second, log₂ side times, transposes them.
  const interleave = (vectors: readonly Code[]): Code[] =>
    vectors.map((_, k) => {
      const words = (lanes.count === 4 ? [0, 4, 1, 5] : [0, 1, 4, 5]).map((word) => word + 2 * (k & 1));
      return v128.shuffle(vectors[k >> 1], vectors[(k + lanes.count) >> 1], words);
    });
  const mixed = square.map(() => local("v128"));
  return [
    interleave(square).map((vector, k) => mixed[k].set(vector)),
    use(lanes.count === 4 ? interleave(mixed) : mixed),
  ];
}

/** Transposes squares of one vector's side, in registers, a tile at a time. `rows` and `columns` count whole squares. */
const TRANSPOSE = kernelFamily((lanes) => {
  const parameters = { y: "i32", yStride: "i32", x: "i32", xStride: "i32", rows: "i32", columns: "i32" } as const;
  const times = (value: Code, factor: number): Code => i32.mul(value, i32.const(factor));
  const tile = func(parameters, ({ y, yStride, x, xStride, rows, columns }, local) => {
    const [i, j, from, to] = range(4).map(() => local("i32"));
    const loaded = range(lanes.count).map(() => local("v128"));
    return forRange(j, i32.const(0), columns, i32.const(1), [
      from.set(i32.add(x, times(j, 16))),
      to.set(i32.add(y, i32.mul(times(j, lanes.count), yStride))),
      forRange(i, i32.const(0), rows, i32.const(1), [
        loaded.map((vector) => [vector.set(v128.load(from)), advance(from, xStride)]),
        transposed(lanes, local, loaded, (turned) =>
          turned.map((vector, k) => v128.store(i32.add(to, times(yStride, k)), vector)),
        ),
        advance(to, i32.const(16)),
      ]),
    ]);
  });
  return func(parameters, ({ y, yStride, x, xStride, rows, columns }, local) => {
    const [i, j, side] = [local("i32"), local("i32"), i32.const(TILE / lanes.count)];
    const corner = (base: Code, stride: Code, row: Code, column: Code): Code =>
      i32.add(base, i32.add(i32.mul(times(row, lanes.count), stride), times(column, 16)));
    const extents = [i32.sub(rows, i), i32.sub(columns, j)].map((left) => select(i32.lt(left, side), left, side));
    const oneTile = call(tile, corner(y, yStride, j, i), yStride, corner(x, xStride, i, j), xStride, ...extents);
    return forRange(j, i32.const(0), columns, side, forRange(i, i32.const(0), rows, side, oneTile));
  });
});

/** Writes the transpose of x, which is [rows, columns]. */
export function transpose(
  machine: Machine,
  [y, yStride]: Rows,
  [x, xStride]: Rows,
  rows: number,
  columns: number,
): void {
  const { count, bytes } = machine.lanes;
  const tall = rows - (rows % count);
  const wide = columns - (columns % count);
  machine.split(Math.ceil(wide / TILE), tall * wide, (from, to) => {
    const first = from * TILE;
    const across = (Math.min(to * TILE, wide) - first) / count;
    const args = [
      y + first * yStride * bytes,
      yStride * bytes,
      x + first * bytes,
      xStride * bytes,
      tall / count,
      across,
    ];
    machine.run(TRANSPOSE, 0, args);
  });
  if (tall < rows)
    sweep(
      machine,
      COPY,
      [rows - tall, wide],
      [y + tall * bytes, [1, yStride]],
      [x + tall * xStride * bytes, [xStride, 1]],
    );
  if (wide < columns)
    sweep(
      machine,
      COPY,
      [columns - wide, rows],
      [y + wide * yStride * bytes, [yStride, 1]],
      [x + wide * bytes, [1, xStride]],
    );
}

export function copy(machine: Machine, y: number, x: number, { shape, strides, offset }: View): void {
  const packed = rowMajorStrides(shape);
  const last = shape.length - 1;
  const contiguous = strides.indexOf(1);
  if (strides[last] <= 1 || contiguous < 0 || Math.min(shape[contiguous], shape[last]) < TILE / 4) {
    sweep(machine, COPY, shape, [y, packed], [machine.at(x, offset), strides]);
    return;
  }
  // The source is contiguous along one axis and the target along another: transpose each plane of those two.
  const others = shape.with(contiguous, 1).with(last, 1);
  const steps = rowMajorStrides(others);
  for (let plane = 0; plane < sizeOf(others); plane++) {
    const start = (walk: readonly number[]): number =>
      steps.reduce((sum, step, axis) => sum + (Math.floor(plane / step) % others[axis]) * walk[axis], 0);
    const target: Rows = [machine.at(y, start(packed)), packed[contiguous]];
    transpose(machine, target, [machine.at(x, offset + start(strides)), strides[last]], shape[last], shape[contiguous]);
  }
}
