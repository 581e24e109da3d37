/** `completes` says that the last frame is the first of its kind. This finds recordings whose frames say otherwise. */
import { showClaim } from "../../gltl/claim.ts";
import { combinations, Guards } from "../../kernels/guards.ts";
import type { ChainProgram } from "../../kernels/program.ts";
import { meanOf, quantile, rankOf } from "../../statistics.ts";
import { claimsIn, type Dataset, sketchesOf } from "../data/dataset.ts";
import { type Matrix, rowOf, squaredDistance } from "../features/matrix.ts";
import { noiseBound, piecesOf } from "../features/pieces.ts";
import { type Finding, finding } from "../report.ts";

const MOST_SYMBOLS = 1024;
/** The last frame is compared with this many from the start. */
const EARLY_FRAMES = 16;

/** Whether the last step must differ from the one before. It need not where an expiry or a count ends the claim. */
function endsOnChange(program: ChainProgram): boolean {
  const { cellCounts, edgeFrom, edgeTo, final } = program.graph;
  if (cellCounts.reduce((a, b) => a * b, 1) > MOST_SYMBOLS) return false;
  const guards = new Guards(program, Math.max);
  return combinations(cellCounts).every((cells) => {
    const edges = guards.openEdges(cells);
    const reached = new Set(edges.map((edge) => edgeTo[edge]));
    return !edges.some((edge) => final[edgeTo[edge]] && reached.has(edgeFrom[edge]));
  });
}

/**
 * The length of a recording's last piece, and how far that moves on from its first half to its second, as a share of
 * the step that led to it: 0 at rest and about a half in steady motion, however many channels hold only noise.
 */
function lastPieceOf(sketch: Matrix, bound: number): { stay: number; momentum: number } {
  const [before, last] = piecesOf(sketch, bound, 2).slice(-2);
  const stay = last.end - last.start;
  const half = stay >> 1;
  let moved = 0;
  for (let i = 0; i < half; i++) {
    const [from, to] = [rowOf(sketch, last.start + i), rowOf(sketch, last.end - half + i)];
    for (let k = 0; k < sketch.shape[1]; k++) moved += (to[k] - from[k]) * (last.mean[k] - before.mean[k]);
  }
  return { stay, momentum: half ? moved / half / squaredDistance(last.mean, before.mean) || 0 : 1 };
}

function lingers(sketches: readonly Matrix[], lag: number): boolean {
  const bound = 4 * noiseBound(sketches, lag);
  const ends = sketches.map((sketch) => {
    const back = (steps: number): Float32Array => rowOf(sketch, sketch.shape[0] - 1 - steps * lag);
    const from = (frame: Float32Array): number => squaredDistance(back(0), frame);
    const span = Math.max(3 * lag, sketch.shape[0] / 4);
    const early = Array.from({ length: EARLY_FRAMES }, (_, i) =>
      from(rowOf(sketch, Math.floor((i * span) / EARLY_FRAMES))),
    );
    return {
      next: 1 - rankOf(from(back(1)), early),
      second: 1 - rankOf(from(back(2)), early),
      jump: from(back(1)) / squaredDistance(back(1), back(2)) || 0,
      drift: from(back(3)) / from(back(1)) || 0,
      ...lastPieceOf(sketch, bound),
    };
  });
  const all = (key: keyof (typeof ends)[0]): number[] => ends.map((end) => end[key]);
  const median = (key: keyof (typeof ends)[0]): number => quantile(all(key), 0.5);
  // Ranks are uniform by chance, with a deviation of 0.29. Three deviations of their mean are asked for, if possible.
  const margin = Math.min(0.35, 0.85 / Math.sqrt(ends.length));
  const isLikeItsNeighbours = Math.min(meanOf(all("next")), meanOf(all("second"))) > 0.5 + Math.max(0.15, margin);
  const jumped = meanOf(all("jump").map((jump) => Number(jump > 1)));
  const isSmooth = median("jump") < Math.max(1.5, 1 + 4 * margin) && jumped < 0.55 + margin;
  // Something that moves smoothly up to its goal also ends near its neighbours, but three times as far from the third.
  // So does noise that drifts, which is told from motion by how long it stays in one place.
  const isAtRest = median("momentum") < 0.12 && (median("drift") < 1.6 || median("stay") >= 12 * lag);
  return isLikeItsNeighbours && isSmooth && isAtRest;
}

export async function findLingering(dataset: Dataset, insists: boolean): Promise<Finding[]> {
  const { overlap } = dataset.framing;
  const long = claimsIn(dataset.recordings).filter(
    ({ lowered, start, end }) => lowered.kind === "completes" && end - start >= 6 * overlap,
  );
  const programs = new Map(long.map(({ lowered: { program } }) => [program.graph, program]));
  for (const [graph, program] of programs) if (!endsOnChange(program)) programs.delete(graph);
  const claimed = long.filter(({ lowered }) => programs.has(lowered.program.graph));
  if (claimed.length < 3 || !lingers(await sketchesOf(dataset, claimed), overlap)) return [];

  const { pfsa } = claimed[0].lowered;
  const examples = claimed.map(({ recording }) => recording);
  const message =
    `The recordings linger in their final state, but "${showClaim({ pfsa, kind: "completes" })}" says that the goal ` +
    "first holds on the last frame. That teaches wrong labels for the frames before it.";
  const advice = "If each recording does stop at its goal, pass `insist: true`.";
  const cure =
    `Claim "${showClaim({ pfsa, kind: "satisfies" })}" or, better, the order of the runs, as in ` +
    `"satisfies: phases(a, b)". ${advice}`;
  return [
    { ...finding("lingering", insists ? "warning" : "fatal", message, cure, { examples }), option: "insist", advice },
  ];
}
