/**
 * From few runs, a context network learns to tell a class by the runs beside it, and then fails on a new order. So it
 * also sees the runs spliced in a random order, as often as a new run is likely to have neighbours that were never seen.
 */
import type { Random } from "../../random.ts";
import { Context, type ContextShape } from "../features/context.ts";
import { type Run, runsIn } from "../model/runs.ts";
import { pickRows, type Sequences } from "./sequences.ts";

/** The length of the spliced recording, in steps. */
const STEPS = 16_000;
/** A smaller share would not repay the splicing. */
const LEAST_SHARE = 0.05;

/** The Good–Turing estimate of the chance that a new run lies between symbols that no run of its own symbol has yet. */
export function noveltyOf(recordings: readonly (readonly Run[])[]): number {
  const triples = recordings.flatMap((runs) =>
    runs.map(({ symbol }, i) => `${runs[i - 1]?.symbol} ${symbol} ${runs[i + 1]?.symbol}`),
  );
  const counts = new Map<string, number>();
  for (const triple of triples) counts.set(triple, (counts.get(triple) ?? 0) + 1);
  return triples.filter((triple) => counts.get(triple) === 1).length / triples.length;
}

/** May write step `t` with a spliced context to `out`, and says whether it did. */
export type Splicer = (t: number, out: Float32Array, at: number) => boolean;

/** `symbols` has each step's symbol, or −1. Gives nothing if the runs are unknown, or their orders well known. */
export function splicerOf(
  { steps, recordings }: Sequences,
  symbols: Int32Array,
  shape: ContextShape,
  random: Random,
): Splicer | undefined {
  if (2 * symbols.filter((symbol) => symbol >= 0).length < symbols.length) return undefined;
  const each = recordings.map(({ start, end }) =>
    runsIn(symbols.subarray(start, end)).map((run) => ({ ...run, start: start + run.start, end: start + run.end })),
  );
  const [runs, share] = [each.flat(), noveltyOf(each)];
  if (share < LEAST_SHARE || runs.every(({ symbol }) => symbol === runs[0].symbol)) return undefined;

  const reach = 2 ** shape.scales;
  const origins: number[] = [];
  const places = new Map<number, number[]>();
  while (origins.length < STEPS) {
    const { start, end, symbol } = random.pick(runs);
    if (symbol === symbols[origins[origins.length - 1]]) continue;
    // The middle of a long run sees no other run, and is left out.
    for (let t = start; t < end; t = t + 1 === start + reach ? Math.max(t + 1, end - reach) : t + 1) {
      if (!places.has(t)) places.set(t, []);
      places.get(t)?.push(origins.push(t) - 1);
    }
  }
  const [, width] = steps.shape;
  const context = new Context({ data: pickRows(steps.data, width, origins), shape: [origins.length, width] }, shape);
  return (t, out, at) => {
    const own = places.get(t);
    if (!own || random.uniform() >= share) return false;
    context.write(random.pick(own), 0, origins.length, out, at);
    return true;
  };
}
