/** Deals the steps into folds, so that experts can be judged on steps that they did not train on. */
import { range } from "../../statistics.ts";
import type { Extent } from "../data/spans.ts";

export const FOLDS = 3;
/** A fold takes whole recordings. Fewer than these are cut into that many blocks, so that each class lies in several folds. */
const LEAST_RECORDINGS = 12;
const BLOCKS = 60;
/** A symbol with more than this share of its steps in one fold cannot be learned from the others. */
const CONFINED = 0.9;

/** Each step's fold. */
export function foldsOf(recordings: readonly Extent[], count: number): Uint8Array {
  const folds = new Uint8Array(count);
  const blocks = recordings.length < LEAST_RECORDINGS ? BLOCKS : 2 * FOLDS;
  let block = 0;
  for (const { start, end } of recordings) {
    const parts = Math.max(1, Math.round((end - start) / Math.max(2, count / blocks)));
    const boundary = (part: number): number => start + Math.floor((part * (end - start)) / parts);
    // Each round of three begins one fold later, so that recordings whose kinds take turns do not fill one fold each.
    for (let part = 0; part < parts; part++, block++) {
      folds.fill((block + Math.floor(block / FOLDS)) % FOLDS, boundary(part), boundary(part + 1));
    }
  }
  return folds;
}

/** Gives each fold a part of any symbol that lies in only one, such as a class that a single recording has. */
export function spreadConfined(folds: Uint8Array, symbols: Int32Array, count: number): void {
  const bySymbol = range(count).map((): number[] => []);
  for (let t = 0; t < symbols.length; t++) if (symbols[t] >= 0) bySymbol[symbols[t]].push(t);
  for (const steps of bySymbol) {
    const sizes = new Int32Array(FOLDS);
    for (const t of steps) sizes[folds[t]]++;
    if (Math.max(...sizes) <= CONFINED * steps.length) continue;
    for (const [i, t] of steps.entries()) folds[t] = Math.floor((i * FOLDS) / steps.length);
  }
}
