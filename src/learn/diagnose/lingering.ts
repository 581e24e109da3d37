/** `completes` says that the last frame is the first of its kind. This finds recordings whose frames say otherwise. */
import { showClaim } from "../../gltl/claim.ts";
import { combinations, Guards } from "../../kernels/guards.ts";
import type { ChainProgram } from "../../kernels/program.ts";
import { meanOf, quantile, range, rankOf } from "../../statistics.ts";
import { claimsIn, type Dataset, sketchesOf } from "../data/dataset.ts";
import { type Matrix, rowOf, squaredDistance } from "../features/matrix.ts";
import { noiseBound, piecesOf } from "../features/pieces.ts";
import { type Finding, finding } from "../report.ts";

const MOST_SYMBOLS = 1024;
/** The last frame is compared with this many from the start. */
const EARLY_FRAMES = 16;
/** A share halfway from chance to certainty. */
const PLAIN = 0.75;
/** Momentum is 0 at rest, and about a half in steady motion, which channels of noise can halve. */
const AT_REST = 1 / 8;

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

/** How far a recording's last piece goes on, from its first half to its second, as a share of the step that led to it. */
function momentumOf(sketch: Matrix, bound: number): number {
  const [before, last] = piecesOf(sketch, bound, 2).slice(-2);
  const half = (last.end - last.start) >> 1;
  let moved = 0;
  for (let i = 0; i < half; i++) {
    const [from, to] = [rowOf(sketch, last.start + i), rowOf(sketch, last.end - half + i)];
    for (let k = 0; k < sketch.shape[1]; k++) moved += (to[k] - from[k]) * (last.mean[k] - before.mean[k]);
  }
  return half ? moved / half / squaredDistance(last.mean, before.mean) || 0 : 1;
}

/** Recordings linger if they end near their last frames, and get there neither by a jump nor in steady motion. */
function lingers(sketches: readonly Matrix[], overlap: number): boolean {
  const ends = sketches.map((sketch) => {
    const [last, second, third] = range(3).map((back) => rowOf(sketch, sketch.shape[0] - 1 - back * overlap));
    const from = (frame: Float32Array): number => squaredDistance(last, frame);
    const span = Math.max(3 * overlap, sketch.shape[0] / 4);
    const early = range(EARLY_FRAMES).map((i) => from(rowOf(sketch, Math.floor((i * span) / EARLY_FRAMES))));
    return { nearness: 1 - rankOf(from(third), early), jumps: from(second) > squaredDistance(second, third) };
  });
  // A few recordings can end near by luck, so more is asked of them.
  const isNear = meanOf(ends.map(({ nearness }) => nearness)) > PLAIN + (1 - PLAIN) / ends.length;
  if (!isNear || meanOf(ends.map(({ jumps }) => Number(jumps))) >= PLAIN) return false;
  const bound = 4 * noiseBound(sketches, overlap);
  const momenta = sketches.map((sketch) => momentumOf(sketch, bound));
  return quantile(momenta, 0.5) < AT_REST;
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
