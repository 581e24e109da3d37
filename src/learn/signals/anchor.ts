/**
 * Learning from recordings that stay in one state for many frames. On those, a loose claim is met by chance, and a long
 * order has too many alignments for gradient descent to find the right one. So each recording is cut where it changes,
 * its pieces are named as the steps of a short trajectory, and the network trains on short parts under the
 * orders that this gives. It still finds each boundary for itself.
 */
import { mean, sub, type Tensor } from "../../autodiff/index.ts";
import type { ResolvedVocabulary } from "../../automata/vocabulary.ts";
import type { Claim, LoweredClaim } from "../../gltl/claim.ts";
import type { ChainGraph } from "../../kernels/program.ts";
import { Random } from "../../random.ts";
import { defaultBatchSize } from "../batching.ts";
import type { Course } from "../course.ts";
import { Dataset } from "../dataset.ts";
import { failsOnUnseen, LEAST_TO_SPLIT } from "../diagnosis/evidence.ts";
import type { Recording } from "../examples.ts";
import { symbolFormula } from "../labels.ts";
import { logCalibrated, logChance, logLikelihood } from "../objective.ts";
import { someOf } from "../samples.ts";
import { likeness } from "./changes.ts";
import { decode } from "./decode.ts";
import { type Outline, outlinesOf } from "./outline.ts";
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

/** Recordings persist when frames this many windows apart are nearer than others, by at least this share. */
const LAG = 4;
const LEAST_LIKENESS = 0.015;
/** Shorter recordings than this many windows are learned well as they are. */
const LEAST_LENGTH = 28;
const RESTARTS = 5;
/** A teacher trains on about this many pieces at most. */
const MOST_PIECES = 4096;
/** The network itself places each boundary, within this share of the runs on either side. */
const MARGIN = 0.25;
/** Short parts let a batch hold many runs. */
const LONGEST_PART = 16;

/** Whether a run may last any time: true of orders, and false of step bounds and of `completes`. */
function ignoresDuration({ stateCount, edgeFrom, edgeTo }: ChainGraph): boolean {
  return new Set([0, ...edgeTo.filter((state, edge) => state === edgeFrom[edge])]).size === stateCount;
}

/** Gives nothing when the recordings do not persist, or the claims are not about their runs. */
export async function anchor(course: Course): Promise<Search | undefined> {
  const { options, design, dataset, validation } = course;
  const { overlap } = design.preprocessor.framing;
  const claimed = dataset.recordings.filter(({ lowered }) => lowered);
  const long = claimed.filter(({ length }) => length >= LEAST_LENGTH + 4 * overlap);
  if (options.persistence === false || options.objective === "likelihood" || 2 * long.length <= claimed.length)
    return undefined;
  const recordings = [...dataset.recordings, ...(validation?.recordings ?? [])];
  const graphs = new Set(recordings.map(({ lowered }) => lowered?.program.graph));
  if (![...graphs].every((graph) => !graph || ignoresDuration(graph))) return undefined;
  const sketcher = await createSketcher(course, long);
  const [next, later] = [0, LAG].map((lag) => likeness(sketcher.sample, lag + overlap));
  if (later < Math.max(LEAST_LIKENESS, next / 4)) return undefined;

  const outlined = await outlinesOf(sketcher, recordings, overlap);
  const all = dataset.recordings.flatMap((recording) => outlined.get(recording) as Outline[]);
  const pieces = all.reduce((count, one) => count + one.pieces.length, 0);
  const outlines = someOf(all, Math.max(16, (all.length * MOST_PIECES) / pieces));
  if (await piecesMislead(course, outlines)) return undefined;
  const restarts = await search(course, outlines);

  const fitted = [design.vocabulary, restarts[0].logits, claimsOf(outlines)] as const;
  const gain = mean(sub(logLikelihood(...fitted), logChance(...fitted))).item();

  const partsOf = partMaker(design.vocabulary, restarts[0]);
  const cut = (whole: Dataset): Dataset =>
    new Dataset(
      whole.recordings.map((one) =>
        one.lowered ? { ...one, parts: partsOf(one, outlined.get(one) as Outline[]) } : one,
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

/** Gives a function that cuts a recording into parts, each with the order of the runs that the teacher finds in it. */
function partMaker(
  vocabulary: ResolvedVocabulary,
  { teacher }: Restart,
): (recording: Recording, outlines: Outline[]) => Recording["parts"] {
  const claims = new Map<string, Claim>();
  return ({ lowered, length }, outlines) => {
    const [{ pieces }] = outlines;
    const runs = decode(vocabulary, (lowered as LoweredClaim).program, teacher(outlines).data, 0).map((run) => ({
      start: pieces[run.start].start,
      end: pieces[run.end - 1].end,
      formula: symbolFormula(vocabulary, vocabulary.namesOf(run.values)),
    }));
    const inner = runs.flatMap(({ start, end }, i) => {
      const margin = Math.floor(MARGIN * (end - start));
      const [from, to] = [i ? start + margin : 0, end < length ? end - margin : length];
      const count = Math.ceil((to - from) / LONGEST_PART);
      return Array.from({ length: count + 1 }, (_, k) => from + Math.floor((k * (to - from)) / count));
    });
    const cuts = [...new Set(inner)];
    let first = 0;
    return cuts.slice(1).map((end, i) => {
      while (runs[first].end <= cuts[i]) first++;
      const inside = runs.slice(first, runs[first].end < end ? first + 2 : first + 1);
      const satisfies = `phases(${inside.map(({ formula }) => formula).join(", ")})`;
      if (!claims.has(satisfies)) claims.set(satisfies, { satisfies });
      return { start: cuts[i], length: end - cuts[i], claim: claims.get(satisfies) as Claim };
    });
  };
}
