/** One loop nest for every kernel that works number by number over strided operands. */
import { sizeOf } from "../../arrays.ts";
import { type Code, doWhile, func, type NewLocal, type ValueType, whileLoop } from "./assembler.ts";
import { advance, i32, type Lanes, v128 } from "./instructions.ts";
import { type KernelFamily, kernelFamily, LEAST_TASK, type Machine, range } from "./machine.ts";

/** A vector of an operand, or one number of it at the end of a row. */
export interface Cell {
  readonly value: Code;
  set(value: Code): Code;
}

/** Numbers in the heap, with a stride for each axis of a sweep, counted in numbers. */
export type Strided = readonly [address: number, strides: readonly number[]];

/** Short rows get straight-line code when there are enough of them to repay emitting it. */
const UNROLLED_WIDTH = 32;
const UNROLLED_ROWS = 1024;
const CYCLES_PER_BYTE = 1 / 12;

/**
 * Covers a row of each of `rows`, by vectors and then by single numbers, so that nothing past its end is written. A row
 * marked in `repeats` is one number. `width` is in bytes, and is unrolled when it is a constant.
 */
export function overRow(
  lanes: Lanes,
  local: NewLocal,
  rows: readonly Code[],
  width: Code,
  body: (cells: Cell[]) => Code,
  repeats = 0,
): Code {
  const step = (whole: boolean, shift: Code | undefined, offset: number): Code =>
    body(
      rows.map((row, i) => {
        const address = shift ? i32.add(row, shift) : row;
        const load = whole ? v128.load : lanes.loadFirst;
        return {
          value: repeats & (1 << i) ? lanes.loadSplat(row) : load(address, offset),
          set: (value) => (whole ? v128.store(address, value, offset) : lanes.storeLane(address, value, 0, offset)),
        };
      }),
    );
  if (typeof width === "number") {
    const vectors = range(width >> 4).map((i) => step(true, undefined, 16 * i));
    return [
      vectors,
      range((width & 15) / lanes.bytes).map((i) => step(false, undefined, width - (i + 1) * lanes.bytes)),
    ];
  }
  const done = local("i32");
  const loop = (bytes: number, steps: Code): Code =>
    whileLoop(i32.le(done, i32.sub(width, i32.const(bytes))), [steps, advance(done, i32.const(bytes))]);
  return [done.set(i32.const(0)), loop(16, step(true, done, 0)), loop(lanes.bytes, step(false, done, 0))];
}

/** A kernel for `sweep`. `body` gets a cell of each operand, and each constant in every lane. */
export function sweeper(
  operandCount: number,
  body: (lanes: Lanes, cells: Cell[], local: NewLocal, constants: Code[]) => Code,
  constantCount = 0,
): KernelFamily {
  return kernelFamily((lanes, variant) => {
    const [repeats, depth, unrolled] = [variant & 15, (variant >> 4) & 63, variant >> 10];
    const types: ValueType[] = [
      ...range(operandCount + depth * (operandCount + 1) + 1).map(() => "i32" as const),
      ...range(constantCount).map(() => lanes.precision),
    ];
    return func({ ...(types as unknown as Record<string, ValueType>) }, (named, local) => {
      const parameters = Object.values(named);
      const rows = parameters.splice(0, operandCount);
      const loops = range(depth).map(() => parameters.splice(0, operandCount + 1));
      const [width, ...scalars] = parameters;
      const constants = scalars.map(() => local("v128"));
      const visit = (cells: Cell[]): Code => body(lanes, cells, local, constants);
      const nest = loops.reduceRight(
        (inner, [count, ...skips]): Code => {
          const left = local("i32");
          const next = rows.map((row, i) => advance(row, skips[i]));
          return [left.set(count), doWhile([inner, next], left.tee(i32.sub(left, i32.const(1))))];
        },
        overRow(lanes, local, rows, unrolled * lanes.bytes || width, visit, repeats),
      );
      return [constants.map((constant, i) => constant.set(lanes.splat(scalars[i]))), nest];
    });
  });
}

/**
 * Runs a sweeper at each index of `shape`, in row-major order. The first operand is written. Threads may share out the
 * first axis, unless that operand's stride there is 0, so no other overlap may lie along it.
 */
export function sweep(machine: Machine, kernel: KernelFamily, shape: readonly number[], ...operands: Strided[]): void {
  const { bytes } = machine.lanes;
  const last = shape.length - 1;
  const size = sizeOf(shape);
  if (size === 0) return;
  let jumps = false;
  let repeats = 0;
  for (let i = 0; i < operands.length; i++) {
    const stride = operands[i][1][last];
    if (stride > 1) jumps = true;
    else if (stride === 0 && i > 0) repeats += 1 << i;
  }
  // Where an operand jumps along the last axis, that axis becomes a loop around rows of one number.
  const depth = jumps ? last + 1 : last;
  const width = jumps ? 1 : shape[last];
  const unrolled = width <= UNROLLED_WIDTH && size >= UNROLLED_ROWS * width ? width : 0;
  const variant = (jumps ? 0 : repeats) + (depth << 4) + (unrolled << 10);

  const part = (from: number, to: number): void => {
    const args: number[] = [];
    for (let i = 0; i < operands.length; i++) args.push(operands[i][0] + from * operands[i][1][0] * bytes);
    for (let axis = 0; axis < depth; axis++) {
      args.push(axis === 0 ? to - from : shape[axis]);
      for (let i = 0; i < operands.length; i++) {
        const strides = operands[i][1];
        // The loop inside has already moved the address.
        args.push((strides[axis] - (axis + 1 < depth ? shape[axis + 1] * strides[axis + 1] : 0)) * bytes);
      }
    }
    args.push((depth === 0 ? to - from : width) * bytes);
    machine.run(kernel, variant, args);
  };
  const cycles = size * bytes * operands.length * CYCLES_PER_BYTE;
  if (cycles < LEAST_TASK || !operands[0][1][0]) part(0, shape[0]);
  else machine.split(shape[0], cycles, part);
}

/** `sweep` over contiguous operands of one length, and with the kernel's constants. */
export function sweepFlat(
  machine: Machine,
  kernel: KernelFamily,
  length: number,
  addresses: readonly number[],
  ...constants: number[]
): void {
  const { bytes } = machine.lanes;
  const cycles = length * bytes * addresses.length * CYCLES_PER_BYTE;
  // Most arrays of a training step are small, and there the calls on the way cost more than the kernel.
  if (cycles < LEAST_TASK) machine.run(kernel, 0, addresses.concat(length * bytes, constants));
  else {
    machine.split(length, cycles, (from, to) => {
      const shifted = addresses.map((address) => address + from * bytes);
      machine.run(kernel, 0, shifted.concat((to - from) * bytes, constants));
    });
  }
}

const FILL = sweeper(1, (_, [y], __, [value]) => y.set(value), 1);

export function fill(machine: Machine, address: number, length: number, value: number): void {
  sweepFlat(machine, FILL, length, [address], value);
}

/** The address of `length` new copies of `value`. */
export function filled(machine: Machine, length: number, value: number): number {
  const address = machine.allocate(length);
  fill(machine, address, length, value);
  return address;
}
