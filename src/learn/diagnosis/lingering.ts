/** `completes` says that the last frame is the first of its kind. This finds recordings whose frames say otherwise. */
import type { LoweredClaim } from "../../gltl/claim.ts";
import { showClaim } from "../../gltl/claim.ts";
import type { ChainProgram } from "../../kernels/program.ts";
import type { Course } from "../course.ts";
import type { Recording } from "../examples.ts";
import { meanOf, quantile, rankOf } from "../samples.ts";
import { noiseBound, piecesOf } from "../signals/changes.ts";
import { combinations, openEdges } from "../signals/decode.ts";
import { createSketcher, frameOf, type Sketch, squaredDistance } from "../signals/sketch.ts";
import { type Finding, finding } from "./report.ts";

const MOST_SYMBOLS = 1024;
/** The last frame is compared with this many from the start. */
const EARLY_FRAMES = 16;

/** Whether the last step must differ from the one before. It need not where an expiry or a count ends the claim. */
function endsOnChange(program: ChainProgram): boolean {
  const { cellCounts, edgeFrom, edgeTo, final } = program.graph;
  if (cellCounts.reduce((a, b) => a * b, 1) > MOST_SYMBOLS) return false;
  return combinations(cellCounts).every((cells) => {
    const edges = openEdges(program, cells);
    const reached = new Set(edges.map((edge) => edgeTo[edge]));
    return !edges.some((edge) => final[edgeTo[edge]] && reached.has(edgeFrom[edge]));
  });
}

/**
 * The length of a recording's last piece, and how far that moves on from its first half to its second, as a share of
 * the step that led to it: 0 at rest and about a half in steady motion, however many channels hold only noise.
 */
function lastPieceOf(sketch: Sketch, bound: number): { stay: number; momentum: number } {
  const [before, last] = piecesOf({ ...sketch, data: sketch.data.slice() }, bound, 2).slice(-2);
  const stay = last.end - last.start;
  const half = stay >> 1;
  let moved = 0;
  for (let i = 0; i < half; i++) {
    const [from, to] = [frameOf(sketch, last.start + i), frameOf(sketch, last.end - half + i)];
    for (let k = 0; k < sketch.width; k++) moved += (to[k] - from[k]) * (last.mean[k] - before.mean[k]);
  }
  return { stay, momentum: half ? moved / half / squaredDistance(last.mean, before.mean) || 0 : 1 };
}

function lingers(sketches: readonly Sketch[], lag: number): boolean {
  const bound = 4 * noiseBound(sketches, lag);
  const ends = sketches.map((sketch) => {
    const back = (steps: number): Float32Array => frameOf(sketch, sketch.length - 1 - steps * lag);
    const from = (frame: Float32Array): number => squaredDistance(back(0), frame);
    const span = Math.max(3 * lag, sketch.length / 4);
    const early = Array.from({ length: EARLY_FRAMES }, (_, i) =>
      from(frameOf(sketch, Math.floor((i * span) / EARLY_FRAMES))),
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

export async function findLingering(course: Course): Promise<Finding[]> {
  const { overlap } = course.design.preprocessor.framing;
  const long = course.dataset.recordings.filter(
    ({ lowered, length }) => lowered?.kind === "completes" && length >= 6 * overlap,
  );
  const loweredOf = ({ lowered }: Recording): LoweredClaim => lowered as LoweredClaim;
  const programs = new Map(long.map((one) => [loweredOf(one).program.graph, loweredOf(one).program]));
  for (const [graph, program] of programs) if (!endsOnChange(program)) programs.delete(graph);
  const examples = long.filter((one) => programs.has(loweredOf(one).program.graph));
  if (examples.length < 3 || !lingers((await createSketcher(course, examples)).sample, overlap)) return [];

  const { pfsa } = loweredOf(examples[0]);
  const message =
    `The recordings linger in their final state, but "${showClaim({ pfsa, kind: "completes" })}" says that the goal ` +
    "first holds on the last frame. That teaches wrong labels for the frames before it.";
  const cure =
    `Claim "${showClaim({ pfsa, kind: "satisfies" })}" or, better, the order of the runs, as in ` +
    '"satisfies: phases(a, b)". If each recording does stop at its goal, pass insist: true.';
  return [finding("lingering", course.options.insist ? "warning" : "fatal", message, cure, { examples })];
}
