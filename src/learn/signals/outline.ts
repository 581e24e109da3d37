/** A long recording as a short trajectory, with a step for each stretch in which it does not change. */
import { allowsLength } from "../../automata/lengths.ts";
import type { Claim } from "../../gltl/claim.ts";
import type { ChainGraph } from "../../kernels/program.ts";
import type { Recording } from "../examples.ts";
import { quantile } from "../samples.ts";
import { merge, noiseBound, type Piece, piecesOf } from "./changes.ts";
import type { Sketcher } from "./sketch.ts";

export interface Outline {
  readonly claim: Claim;
  pieces: readonly Piece[];
}

const PIECES_A_RUN = 2;
const SPARE_PIECES = 2;
/** Pieces are real changes when this share of them outlasts a doubling of the bound. */
const STABLE = 0.9;

/** One outline for each recording with a claim, and one for each run of equal labels in the others. */
export async function outlinesOf(
  sketcher: Sketcher,
  recordings: readonly Recording[],
  overlap: number,
): Promise<Map<Recording, Outline[]>> {
  const bound = noiseBound(sketcher.sample, overlap);
  const outlines = new Map<Recording, Outline[]>();
  const loose = new Map<Outline, number>();
  for (const recording of recordings) {
    const sketch = await sketcher.sketch(recording);
    const { claim, lowered, labels = [] } = recording;
    const own: Outline[] = [];
    outlines.set(recording, own);
    if (claim && lowered) {
      const { graph } = lowered.program;
      const shortest = shortestOf(graph);
      // One missed change would shift all of an order such as `phases`, which names every step. A claim that can wait
      // at its start has fewer pieces to spare, since it is met by naming one piece of a run.
      const least = PIECES_A_RUN * shortest + (canWait(graph) ? 0 : SPARE_PIECES);
      own.push({ claim, pieces: piecesOf(sketch, bound, least) });
      if (canWait(graph)) loose.set(own[0], least);
    }
    for (let start = 0, end = 1; end <= labels.length; end++) {
      if (end < labels.length && labels[end] === labels[start]) continue;
      const run = { ...sketch, data: sketch.data.subarray(start * sketch.width), length: end - start };
      const label = labels[start];
      if (label) own.push({ claim: label.claim, pieces: piecesOf(run, Infinity, 1) });
      start = end;
    }
  }
  coarsen(loose, bound, overlap);
  return outlines;
}

/** Whether a claim is still at its start after some steps, as `F a` is and `phases(a, b)` is not. */
export function canWait({ edgeTo }: ChainGraph): boolean {
  return edgeTo.includes(0);
}

function shortestOf(graph: ChainGraph): number {
  let length = 1;
  while (!allowsLength(graph, length)) length++;
  return length;
}

/**
 * Drift and spikes pass the bound, and break runs into pieces. So it doubles until the pieces are long and stable, or
 * are few more than the least that `loose` gives for each outline.
 */
function coarsen(loose: ReadonlyMap<Outline, number>, bound: number, overlap: number): void {
  const enough = [...loose.values()].reduce((total, least) => total + least + 3, 0);
  for (let before = Infinity, factor = 2; factor < 2 ** 16; factor *= 2) {
    const lengths = [...loose.keys()].flatMap(({ pieces }) => pieces.map(({ start, end }) => end - start));
    if (lengths.length <= enough || (lengths.length > STABLE * before && quantile(lengths, 0.25) > overlap)) return;
    before = lengths.length;
    for (const [outline, least] of loose) outline.pieces = merge(outline.pieces, factor * bound, least);
  }
}
