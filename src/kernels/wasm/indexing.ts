/** Gathering rows by their indices, and adding them back. */
import type { Axis } from "../backend.ts";
import { func } from "./assembler.ts";
import { advance, forRange, i32 } from "./instructions.ts";
import { kernelFamily, type Machine, range } from "./machine.ts";
import { overRow } from "./sweep.ts";

/** For each of `outer` planes, copies the indexed rows of `table` to `rows`, or adds `rows` into them. */
const INDEXED = kernelFamily((lanes, scatters) =>
  func(
    { rows: "i32", table: "i32", first: "i32", end: "i32", width: "i32", outer: "i32", plane: "i32" },
    ({ rows, table, first, end, width, outer, plane }, local) => {
      const [i, index, entry] = range(3).map(() => local("i32"));
      return forRange(i, i32.const(0), outer, i32.const(1), [
        forRange(index, first, end, i32.const(4), [
          entry.set(i32.add(table, i32.mul(i32.load(index), width))),
          overRow(lanes, local, [rows, entry], width, ([row, cell]) =>
            scatters ? cell.set(lanes.add(cell.value, row.value)) : row.set(cell.value),
          ),
          advance(rows, width),
        ]),
        advance(table, plane),
      ]);
    },
  ),
);

/** `table` is [outer, size, inner], and `rows` is [outer, indices.length, inner]. */
export function moveIndexed(
  machine: Machine,
  direction: "gather" | "scatter",
  rows: number,
  table: number,
  indices: Int32Array,
  { outer, size, inner }: Axis,
): void {
  const { length } = indices;
  const list = machine.heap.allocate(4 * length);
  machine.heap.ints(list, length).set(indices);
  const width = machine.at(0, inner);
  const scatters = direction === "scatter";
  machine.split(length, scatters || outer > 1 ? 0 : (length * width) / 4, (from, to) => {
    const args = [rows + from * width, table, list + 4 * from, list + 4 * to, width, outer, size * width];
    machine.run(INDEXED, +scatters, args);
  });
}
