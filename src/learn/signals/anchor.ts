/**
 * Learning from recordings that stay in one state for many frames. On those, a loose claim is met by chance, and a long
 * order has too many alignments for gradient descent to find the right one. So each recording is cut where it changes,
 * its pieces are named as the steps of a short trajectory, and the network trains on short parts under the
 * orders that this gives. It still finds each boundary for itself.
 */
import { mean, sub, type Tensor } from "../../autodiff/index.ts";
import type { Claim } from "../../gltl/claim.ts";
import type { ChainGraph } from "../../kernels/program.ts";
import { Random } from "../../random.ts";
import { defaultBatchSize } from "../batching.ts";
import type { Course } from "../course.ts";
import { Dataset } from "../dataset.ts";
import { failsOnUnseen, LEAST_TO_SPLIT } from "../diagnosis/evidence.ts";
import type { Recording } from "../examples.ts";
import { logCalibrated, logChance, logLikelihood } from "../objective.ts";
import { quantile, someOf } from "../samples.ts";
import { likeness } from "./changes.ts";
import { canWait, type Outline, outlinesOf } from "./outline.ts";
import { type Named, partsOf, runsOf } from "./parts.ts";
import { createSketcher } from "./sketch.ts";
import { claimsOf, type Teacher, trainTeacher } from "./teacher.ts";

/** One of several tries at naming the pieces: what it earns, and its logits. */
export interface Restart {
  readonly teacher: Teacher;
  readonly earned: number;
  readonly logits: Tensor;
}

export interface Search {
  /** The same course, with each recording in parts. */
  readonly course: Course;
  /** Parts leave nothing to collapse to, and calibrating on them would shrink the commonest class. */
  readonly objective: "likelihood";
  /** The best first. */
  readonly restarts: readonly Restart[];
  /** The mean of log P(claim | pieces) − log P(claim | q) in the best. */
  readonly gain: number;
}

/**
 * Recordings persist when frames so far apart are nearer than others, by at least this share. One lag alone could be
 * out of step with a rhythm.
 */
const LAGS = [1, 2, 3, 4];
const LEAST_LIKENESS = 0.005;
/** Shorter recordings than this many windows are learned well as they are. */
const LEAST_LENGTH = 16;
/** The share of the runs that may be as brief as an event. */
const MOST_BRIEF = 1 / 8;
const RESTARTS = 5;
/** A teacher trains on about this many pieces at most. */
const MOST_PIECES = 4096;

/** Whether a run may last any time: true of orders, and false of step bounds and of `completes`. */
function ignoresDuration({ stateCount, edgeFrom, edgeTo }: ChainGraph): boolean {
  return new Set([0, ...edgeTo.filter((state, edge) => state === edgeFrom[edge])]).size === stateCount;
}

/** Gives nothing when the recordings do not persist, or the claims are not about their runs. */
export async function anchor(course: Course): Promise<Search | undefined> {
  const { options, design, dataset, validation } = course;
  const { overlap } = design.preprocessor.framing;
  const claimed = dataset.recordings.filter(({ lowered }) => lowered);
  const everything = [...dataset.recordings, ...(validation?.recordings ?? [])];
  const graphs = new Set(everything.map(({ lowered }) => lowered?.program.graph));
  for (const graph of graphs) if (graph && !ignoresDuration(graph)) graphs.delete(graph);
  const isAboutRuns = ({ lowered }: Recording): boolean => graphs.has(lowered?.program.graph);
  const long = claimed.filter((one) => isAboutRuns(one) && one.length >= LEAST_LENGTH + 4 * overlap);
  if (options.persistence === false || options.objective === "likelihood" || 2 * long.length <= claimed.length)
    return undefined;
  const sketcher = await createSketcher(course, long);
  const [next, later] = [[0], LAGS].map((lags) =>
    likeness(
      sketcher.sample,
      lags.map((lag) => lag + overlap),
    ),
  );
  if (later < Math.max(LEAST_LIKENESS, next / 4)) return undefined;

  const outlined = await outlinesOf(sketcher, everything.filter(isAboutRuns), overlap);
  const all = dataset.recordings.flatMap((recording) => outlined.get(recording) ?? []);
  const pieces = all.reduce((count, one) => count + one.pieces.length, 0);
  const outlines = someOf(all, Math.max(16, (all.length * MOST_PIECES) / pieces));
  if (await piecesMislead(course, outlines)) return undefined;
  const restarts = await search(course, outlines);

  const fitted = [design.vocabulary, restarts[0].logits, claimsOf(outlines)] as const;
  const gain = mean(sub(logLikelihood(...fitted), logChance(...fitted))).item();

  const runsIn = (one: Recording): Named[] =>
    runsOf(design.vocabulary, restarts[0].teacher, one, outlined.get(one) as Outline[]);
  const runs = new Map([...outlined.keys()].filter(({ lowered }) => lowered).map((one) => [one, runsIn(one)]));
  // Loose claims about brief events are learned better from the frames, since pieces swallow some of the events.
  const lengths = [...runs].flatMap(([{ lowered }, own]) =>
    lowered && canWait(lowered.program.graph) ? own.map(({ start, end }) => end - start) : [],
  );
  if (quantile(lengths, MOST_BRIEF) <= overlap + 1) return undefined;

  const claims = new Map<string, Claim>();
  const cut = (whole: Dataset): Dataset =>
    new Dataset(
      whole.recordings.map((one) =>
        runs.has(one) ? { ...one, parts: partsOf(runs.get(one) as Named[], claims) } : one,
      ),
      whole.preprocessor,
    );
  const parts = cut(dataset);
  const batchSize = options.batchSize ?? defaultBatchSize(parts);
  return {
    course: { ...course, dataset: parts, validation: validation && cut(validation), batchSize },
    objective: "likelihood",
    restarts,
    gain,
  };
}

/** The claims may be about something other than the runs, such as brief events. A teacher can then only memorise. */
async function piecesMislead(course: Course, outlines: readonly Outline[]): Promise<boolean> {
  if (outlines.length < LEAST_TO_SPLIT) return false;
  const unseen = outlines.slice(0, outlines.length / 3);
  const teacher = await trainTeacher(course, outlines.slice(unseen.length), 0, true);
  return failsOnUnseen(course.design.vocabulary, teacher(unseen), claimsOf(unseen));
}

async function search(course: Course, outlines: readonly Outline[]): Promise<Restart[]> {
  const random = new Random(course.options.seed ?? 0);
  const restarts: Restart[] = [];
  for (let i = 0; i < RESTARTS; i++) {
    const teacher = await trainTeacher(course, outlines, random.uint32(), i > 0);
    const logits = teacher(outlines);
    restarts.push({
      teacher,
      logits,
      earned: mean(logCalibrated(course.design.vocabulary, logits, claimsOf(outlines))).item(),
    });
  }
  return restarts.sort((a, b) => b.earned - a.earned);
}
