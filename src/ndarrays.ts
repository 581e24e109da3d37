import ndarray from "ndarray";
import type { ArrayOutput, FloatArray } from "./arrays.ts";
import { TempogradError } from "./errors.ts";

let givesPlainArrays = false;

/**
 * Makes every later result a plain `{ data, shape }` in row-major order, without an ndarray's methods. Call it once in
 * a page or runtime that forbids `eval`, which ndarray needs.
 */
export function usePlainArrays(plain = true): void {
  givesPlainArrays = plain;
}

export function toNdarray(data: FloatArray, shape: readonly number[]): ArrayOutput {
  if (givesPlainArrays) return { data, shape: [...shape] } as ArrayOutput;
  try {
    return ndarray(data, [...shape]);
  } catch (cause) {
    if (!(cause instanceof EvalError)) throw cause;
    const advice = "Call usePlainArrays() first, to get results as { data, shape }.";
    throw new TempogradError("needs-eval", `An ndarray needs eval, which is forbidden here. ${advice}`, { cause });
  }
}
