/** The few number-by-number kernels that products and pooling are built from. */
import type { Code } from "./assembler.ts";
import { type Lanes, v128 } from "./instructions.ts";
import type { KernelFamily } from "./machine.ts";
import { sweeper } from "./sweep.ts";

/** The larger, or NaN if either is. */
export function larger(lanes: Lanes, a: Code, b: Code): Code {
  return v128.or(lanes.max(a, b), lanes.ne(b, b));
}

export const COPY: KernelFamily = sweeper(2, (_, [y, x]) => y.set(x.value));
/** These two combine the second operand into the first. */
export const ADD_INTO: KernelFamily = sweeper(2, (lanes, [y, x]) => y.set(lanes.add(y.value, x.value)));
export const MAX_INTO: KernelFamily = sweeper(2, (lanes, [y, x]) => y.set(larger(lanes, y.value, x.value)));
