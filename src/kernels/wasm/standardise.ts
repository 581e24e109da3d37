/** Scales features on their way into a network. Every number of every frame passes here, in training and in use. */
import type { Dense } from "../../arrays.ts";
import { func, when } from "./assembler.ts";
import { ONE_THREAD } from "./host.ts";
import { advance, forRange, i32, LANES, v128 } from "./instructions.ts";
import { kernelFamily } from "./machine.ts";
import { log } from "./math.ts";

/** x becomes (x − offset) × factor. Past the knee its size grows as a logarithm, up to the largest. */
export interface Standardisation {
  /** An entry for each number of a row. */
  readonly offset: Float64Array;
  readonly factor: Float64Array;
  readonly knee: number;
  readonly largest: number;
}

/** About this many numbers go through the first-level cache at a time. */
const BLOCK = 2048;

/** From rows of f32, or in variant 1 of f64, to rows of f32. A row of odd width spills into the next, which comes later. */
const STANDARDISE = kernelFamily((_, isDouble) =>
  func(
    { y: "i32", end: "i32", x: "i32", width: "i32", offsets: "i32", factors: "i32", knee: "f64", largest: "f64" },
    ({ y, end, x, width, offsets, factors, knee, largest }, local) => {
      const { f64 } = LANES;
      const [i, value, size, isFar, bend] = [local("i32"), local("v128"), local("v128"), local("v128"), local("v128")];
      const entry = (row: typeof x, bytes: number) => i32.add(row, i32.mul(i, i32.const(bytes)));
      const given = isDouble ? v128.load(entry(x, 8)) : v128.promote(f64.loadFirst(entry(x, 4)));
      const bent = f64.min(
        f64.add(bend, log(f64, local, f64.add(f64.sub(size, bend), f64.const(1)))),
        f64.splat(largest),
      );
      return [
        bend.set(f64.splat(knee)),
        forRange(y, y, end, i32.mul(width, i32.const(4)), [
          forRange(i, i32.const(0), width, i32.const(2), [
            value.set(f64.mul(f64.sub(given, v128.load(entry(offsets, 8))), v128.load(entry(factors, 8)))),
            when(
              v128.anyTrue(isFar.tee(f64.gt(size.tee(f64.abs(value)), bend))),
              value.set(v128.select(isFar, v128.or(bent, v128.and(value, f64.const(-0))), value)),
            ),
            f64.storeLane(entry(y, 4), v128.demote(value), 0),
          ]),
          advance(x, i32.mul(width, i32.const(isDouble ? 8 : 4))),
        ]),
      ];
    },
  ),
);

/** Computes in f64, and writes the start of `result`. `data` is a whole number of rows. */
export function standardise(data: Dense["data"], how: Standardisation, result: Float32Array): void {
  const { offset, factor, knee, largest } = how;
  const width = offset.length;
  const block = Math.min(data.length, width * Math.ceil(BLOCK / width));
  const isDouble = !(data instanceof Float32Array || data.BYTES_PER_ELEMENT < 4);
  const { machine } = ONE_THREAD();
  const { heap } = machine;
  machine.withScratch(() => {
    const [offsets, factors] = [heap.allocate(8 * width), heap.allocate(8 * width)];
    const [x, y] = [heap.allocate(8 * block), heap.allocate(4 * block)];
    const { f32, f64 } = heap.numbers;
    f64.set(offset, offsets / 8);
    f64.set(factor, factors / 8);
    for (let start = 0; start < data.length; start += block) {
      const part = block < data.length ? data.subarray(start, start + block) : data;
      if (isDouble) f64.set(part, x / 8);
      else f32.set(part, x / 4);
      machine.run(STANDARDISE, +isDouble, [y, y + 4 * part.length, x, width, offsets, factors, knee, largest]);
      result.set(heap.floats("f32", y, part.length), start);
    }
  });
}
