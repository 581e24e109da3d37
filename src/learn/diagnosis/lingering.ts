/** `completes` says that the last frame is the first of its kind. This finds recordings whose frames say otherwise. */
import type { LoweredClaim } from "../../gltl/claim.ts";
import { showClaim } from "../../gltl/claim.ts";
import type { ChainProgram } from "../../kernels/program.ts";
import type { Course } from "../course.ts";
import type { Recording } from "../examples.ts";
import { meanOf, quantile, rankOf } from "../samples.ts";
import { combinations, openEdges } from "../signals/decode.ts";
import { createSketcher, frameOf, type Sketch, squaredDistance } from "../signals/sketch.ts";
import { type Finding, finding } from "./report.ts";

const MOST_SYMBOLS = 1024;
/** The last frame is compared with this many from the first half. */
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

function lingers(sketches: readonly Sketch[], lag: number): boolean {
  const ends = sketches.map((sketch) => {
    const back = (steps: number): Float32Array => frameOf(sketch, sketch.length - 1 - steps * lag);
    const near = squaredDistance(back(0), back(1));
    const early = Array.from({ length: EARLY_FRAMES }, (_, i) =>
      squaredDistance(back(0), frameOf(sketch, Math.floor((i * sketch.length) / (2 * EARLY_FRAMES)))),
    );
    const earlier = squaredDistance(back(1), back(2));
    return {
      likeness: [near, squaredDistance(back(0), back(2))].map((distance) => 1 - rankOf(distance, early)),
      jump: near / earlier || 0,
      drift: squaredDistance(back(0), back(3)) / near || 0,
    };
  });
  // Ranks are uniform by chance, with a deviation of 0.29. Three deviations of their mean are asked for.
  const margin = 0.85 / Math.sqrt(ends.length);
  const isLikeItsNeighbours = [0, 1].every(
    (i) => meanOf(ends.map(({ likeness }) => likeness[i])) > 0.5 + Math.max(0.15, margin),
  );
  const jumps = ends.map(({ jump }) => jump);
  const isSmooth = quantile(jumps, 0.5) < 1.5 && meanOf(jumps.map((jump) => Number(jump > 1))) < 0.55 + margin;
  // Something that moves smoothly up to its goal also ends near its neighbour, but three times as far from the third.
  const isAtRest =
    quantile(
      ends.map(({ drift }) => drift),
      0.5,
    ) < 1.6;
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
