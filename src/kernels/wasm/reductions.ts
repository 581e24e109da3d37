import type { Axis } from "../backend.ts";
import { ADD_INTO, larger, MAX_INTO } from "./accumulate.ts";
import { type Code, func, whileLoop } from "./assembler.ts";
import { BINARY, UNARY } from "./elementwise.ts";
import { advance, forRange, i32, v128 } from "./instructions.ts";
import { kernelFamily, type Machine, range } from "./machine.ts";
import { acrossLanes } from "./math.ts";
import { fill, sweep, sweepFlat } from "./sweep.ts";

/** Long sums are summed in blocks, and then the blocks' sums, so that rounding error grows with the log of the length. */
const BLOCK = 512;
const FOLD = 16;
/** How many numbers a softmax takes through all its passes at a time, to stay in the first-level cache. */
const SOFTMAX_BLOCK = 4096;

const REDUCE_ROWS = kernelFamily((lanes, isMax) =>
  func({ y: "i32", yEnd: "i32", x: "i32", width: "i32" }, ({ y, yEnd, x, width }, local) => {
    const combine = isMax ? (a: Code, b: Code): Code => larger(lanes, a, b) : lanes.add;
    const end = local("i32");
    const totals = range(4).map(() => local("v128"));
    const [total] = totals;
    const loop = (bytes: number, body: Code): Code =>
      whileLoop(i32.le(x, i32.sub(end, i32.const(bytes))), [body, advance(x, i32.const(bytes))]);
    const fourVectors = totals.map((sum, i) => sum.set(combine(sum, v128.load(x, 16 * i))));
    return forRange(y, y, yEnd, i32.const(lanes.bytes), [
      end.set(i32.add(x, width)),
      totals.map((sum) => sum.set(lanes.const(isMax ? -Infinity : 0))),
      loop(64, fourVectors),
      totals.slice(1).map((sum) => total.set(combine(total, sum))),
      loop(16, fourVectors[0]),
      acrossLanes(lanes, total, combine),
      loop(lanes.bytes, total.set(combine(total, lanes.loadFirst(x)))),
      lanes.storeLane(y, total, 0),
    ]);
  }),
);

export function reduce(machine: Machine, op: "sum" | "max", y: number, x: number, { outer, size, inner }: Axis): void {
  machine.withScratch(() => {
    if (size > (inner === 1 ? 8 : 2) * BLOCK) {
      const blocks = Math.floor(size / BLOCK);
      const partial = machine.allocate(outer * (blocks + 1) * inner);
      for (let i = 0; i < outer; i++) {
        const [to, from] = [machine.at(partial, i * (blocks + 1) * inner), machine.at(x, i * size * inner)];
        reduce(machine, op, to, from, { outer: blocks, size: BLOCK, inner });
        const rest = { outer: 1, size: size % BLOCK, inner };
        reduce(machine, op, machine.at(to, blocks * inner), machine.at(from, blocks * BLOCK * inner), rest);
      }
      reduce(machine, op, y, partial, { outer, size: blocks + 1, inner });
    } else if (inner === 1) {
      machine.split(outer, outer * (8 + size / 4), (from, to) => {
        const args = [machine.at(y, from), machine.at(y, to), machine.at(x, from * size), machine.at(0, size)];
        machine.run(REDUCE_ROWS, +(op === "max"), args);
      });
    } else if (size === BLOCK && inner <= FOLD) {
      // Adding to a few totals would wait on the last addition, so sum several rows side by side first.
      const folded = machine.allocate(outer * FOLD * inner);
      reduce(machine, op, folded, x, { outer, size: size / FOLD, inner: FOLD * inner });
      reduce(machine, op, y, folded, { outer, size: FOLD, inner });
    } else {
      fill(machine, y, outer * inner, op === "max" ? -Infinity : 0);
      const kernel = op === "max" ? MAX_INTO : ADD_INTO;
      sweep(machine, kernel, [outer, size, inner], [y, [inner, 0, 1]], [x, [size * inner, inner, 1]]);
    }
  });
}

/** In passes over many rows, so that the exponentials fill their vectors however short a row is. */
export function softmax(machine: Machine, y: number, x: number, rows: number, width: number, log: boolean): void {
  const block = Math.min(rows, Math.ceil(SOFTMAX_BLOCK / width));
  machine.split(rows, rows * (20 + 4 * width), (from, to) => {
    const [perRow, powers] = [machine.allocate(block), machine.allocate(block * width)];
    for (let row = from; row < to; row += block) {
      const outer = Math.min(block, to - row);
      const [target, source] = [machine.at(y, row * width), machine.at(x, row * width)];
      const combine = (op: "sub" | "div", left: number): void =>
        sweep(machine, BINARY[op], [outer, width], [target, [width, 1]], [left, [width, 1]], [perRow, [1, 0]]);
      reduce(machine, "max", perRow, source, { outer, size: width, inner: 1 });
      combine("sub", source);
      sweepFlat(machine, UNARY.exp, outer * width, [powers, target]);
      reduce(machine, "sum", perRow, powers, { outer, size: width, inner: 1 });
      if (log) sweepFlat(machine, UNARY.log, outer, [perRow, perRow]);
      combine(log ? "sub" : "div", log ? target : powers);
    }
  });
}
