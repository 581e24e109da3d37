/** A long recording as a short trajectory, with a step for each stretch in which it does not change. */
import { allowsLength } from "../../automata/lengths.ts";
import type { Claim } from "../../gltl/claim.ts";
import type { ChainGraph } from "../../kernels/program.ts";
import type { Recording } from "../examples.ts";
import { merge, noiseBound, type Piece, piecesOf } from "./changes.ts";
import type { Sketcher } from "./sketch.ts";

export interface Outline {
  readonly claim: Claim;
  pieces: readonly Piece[];
}

const PIECES_A_PHASE = 2;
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
      // One missed change would shift all of an order such as `phases`, which names every step, so it keeps pieces to
      // spare. A claim that can wait at its start keeps none, since it would be met by naming one piece of a run.
      const canWait = graph.edgeTo.includes(0);
      own.push({
        claim,
        pieces: piecesOf(sketch, bound, canWait ? shortest : PIECES_A_PHASE * shortest + SPARE_PIECES),
      });
      if (canWait) loose.set(own[0], shortest);
    }
    for (let start = 0, end = 1; end <= labels.length; end++) {
      if (end < labels.length && labels[end] === labels[start]) continue;
      const run = { ...sketch, data: sketch.data.subarray(start * sketch.width), length: end - start };
      const label = labels[start];
      if (label) own.push({ claim: label.claim, pieces: piecesOf(run, Infinity, 1) });
      start = end;
    }
  }
  coarsen(loose, bound);
  return outlines;
}

function shortestOf(graph: ChainGraph): number {
  let length = 1;
  while (!allowsLength(graph, length)) length++;
  return length;
}

/**
 * Noise that drifts passes the bound, and breaks runs into pieces. So the bound doubles until the pieces are stable, or
 * are few more than the runs that the claims name and the gaps around them. `loose` gives the number of those runs.
 */
function coarsen(loose: ReadonlyMap<Outline, number>, bound: number): void {
  const count = (): number => [...loose.keys()].reduce((total, { pieces }) => total + pieces.length, 0);
  const enough = [...loose.values()].reduce((total, runs) => total + 2 * runs + 3, 0);
  for (let before = Infinity, factor = 2; count() > enough && count() < STABLE * before; factor *= 2) {
    before = count();
    for (const [outline, runs] of loose) outline.pieces = merge(outline.pieces, factor * bound, runs);
  }
}
