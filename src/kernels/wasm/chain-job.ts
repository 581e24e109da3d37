/** What the chain's driver and its kernels agree on. */
import type { Precision } from "../../arrays.ts";

export interface Variant {
  /** Of the rows and their gradient, and of the arithmetic, which may be the higher. */
  readonly stored: Precision;
  readonly computed: Precision;
  readonly wide: boolean;
  readonly probs: boolean;
}

/**
 * A job is one trajectory for each lane. All end on the same step, so time is counted as the steps that remain. These
 * are the byte offsets of its fields, which are vectors and then words. A kernel copies each job in turn to the start
 * of its thread's workspace, where the fields that jobs share follow.
 */
export const JOB = {
  /** Each lane's first row and the end of its last, as addresses, and its length, as a float. */
  starts: 0,
  ends: 16,
  lengths: 32,
  /** After the forward sweep, P is mantissa × 2^exponent. */
  mantissa: 48,
  exponent: 64,
  /** A bound on the share of P that floors have added, in units of the most that is allowed. */
  risk: 80,
  /** For each value's register, the byte offset of its column in each lane's row. */
  columns: 96,
  longest: 100,
  size: 112,

  table: 112,
  /** A frame for each step of a block, the last step first. A frame has a place for each register before β. */
  tape: 116,
  frameBytes: 120,
  rowBytes: 124,
  /** What a lane reads and writes before its trajectory begins, so that padding is never touched. */
  spareRow: 128,
  /** The distance from a number to its gradient, or 0 for no gradient. */
  toGradient: 132,
  registerCount: 136,
  /** The vector before them is never read. */
  registers: 160,
} as const;
