/** The inner loop of Viterbi. Which edge wins is as good as random, so it keeps no back pointers and takes no branch. */
import { func, type WasmFunction } from "./assembler.ts";
import { forRange, i32, LANES } from "./instructions.ts";
import { type KernelFamily, kernelFamily, type Machine } from "./machine.ts";

/** An edge's record: the byte offsets of its source, its target and its column, and then its log weight. */
const EDGE_BYTES = 24;

/** Made on first use, since a bundler keeps every call at the top level of a file. */
let family: KernelFamily | undefined;

const emit = (): WasmFunction =>
  func(
    { edge: "i32", end: "i32", best: "i32", scores: "i32", next: "i32", low: "i32", high: "i32" },
    ({ edge, end, best, scores, next, low, high }, local) => {
      const { add, max, loadFirst, storeLane } = LANES.f64;
      const target = local("i32");
      const [here, score] = [best, scores].map((row, i) => loadFirst(i32.add(row, i32.load(edge, 8 * i))));
      return [
        forRange(low, low, high, i32.const(8), storeLane(i32.add(next, low), LANES.f64.const(-Infinity), 0)),
        forRange(edge, edge, end, i32.const(EDGE_BYTES), [
          target.set(i32.add(next, i32.load(edge, 4))),
          storeLane(target, max(loadFirst(target), add(add(here, loadFirst(edge, 16)), score)), 0),
        ]),
      ];
    },
  );

/**
 * Sets the states from `low` up to `high` of `next` to the best of `best` + log weight + `scores` over the edges from
 * `first` up to `end`, which must all lead there. The three rows are f64 numbers, given by their index in the heap.
 */
export type Relax = (
  first: number,
  end: number,
  best: number,
  scores: number,
  next: number,
  low: number,
  high: number,
) => void;

/** Copies edges to the machine's heap, where they must stay while the result is in use. */
export function relaxation(
  { heap, lanes }: Machine,
  edges: Record<"from" | "to" | "column" | "logWeights", ArrayLike<number>>,
): Relax {
  const { from, to, column, logWeights } = edges;
  const table = heap.allocate(EDGE_BYTES * from.length);
  const [words, { f64 }] = [heap.words, heap.numbers];
  for (let k = 0, at = table; k < from.length; k++, at += EDGE_BYTES) {
    words[at / 4] = 8 * from[k];
    words[at / 4 + 1] = 8 * to[k];
    words[at / 4 + 2] = 8 * column[k];
    f64[at / 8 + 2] = logWeights[k];
  }
  family ??= kernelFamily(emit);
  const { run } = heap.link(family(lanes, 0));
  return (first, end, best, scores, next, low, high) =>
    run(table + EDGE_BYTES * first, table + EDGE_BYTES * end, 8 * best, 8 * scores, 8 * next, 8 * low, 8 * high);
}
