import { type ArrayInput, type ArrayOutput, floats, sizeOf, toDense } from "../arrays.ts";
import { resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { TempogradError, within } from "../errors.ts";
import { type Claim, lowerClaim, readClaim, whyImpossible } from "../gltl/claim.ts";
import { compile } from "../gltl/compile.ts";
import { pathSampler } from "../kernels/paths.ts";
import { toNdarray } from "../ndarrays.ts";
import { checkInteger, checkKeys } from "../options.ts";
import { Random } from "../random.ts";
import { show } from "../text.ts";

export interface SampleOptions {
  /** The number of steps. */
  length: number;
  /** Default: 1. */
  count?: number;
  /** Default: 0. */
  seed?: number;
  /** Default: the formula's names, independent. */
  vocabulary?: Vocabulary;
  /** Steps a second, for a claim that has times with units. */
  rate?: number;
}

/** Frames to build trajectories from. */
export interface Pool {
  /** [N, ...feature shape] */
  frames: ArrayInput;
  /** For each frame, the name or names that hold. */
  labels: readonly (string | readonly string[])[];
}

export interface Trajectory {
  /** [length, ...feature shape] */
  frames: ArrayOutput;
  trace: string[][];
}

const MOST_STEPS_IN_ALL = 2 ** 24;

function prepare(caller: string, claim: Claim, options: SampleOptions) {
  checkKeys(caller, options, ["length", "count", "seed", "vocabulary", "rate"]);
  const [length, count] = [checkInteger("length", options.length), checkInteger("count", options.count ?? 1, 0)];
  if (length * count > MOST_STEPS_IN_ALL) {
    throw new TempogradError(
      "limit",
      `${count} traces of ${length} steps are over ${MOST_STEPS_IN_ALL} steps in all. Draw them in parts.`,
    );
  }
  const vocabulary = options.vocabulary
    ? resolveVocabulary(options.vocabulary)
    : compile(readClaim(claim).subject, undefined, { rate: options.rate }).vocabulary;
  const lowered = lowerClaim(claim, vocabulary, options.rate);
  const reason = whyImpossible(lowered, length);
  if (reason) throw new TempogradError("impossible-claim", reason);
  return { length, count, vocabulary, lowered, random: new Random(options.seed ?? 0) };
}

/** Draws traces from the values that `logs` allows. */
function draw(
  { length, count, vocabulary, lowered, random }: ReturnType<typeof prepare>,
  logs: readonly Float64Array[],
): string[][][] {
  // Most traces that meet `G_0.01 a` do so because the clock expires early. A penalty that outweighs any number of
  // traces keeps to the paths with the fewest unlikely transitions.
  const penalty = 50 + length * logs.reduce((sum, { length: size }) => sum + Math.log(size), 0);
  const logWeights = lowered.program.graph.edgeWeight.map((weight) => (weight < 0.5 ? Math.log(weight) - penalty : 0));
  const next = pathSampler(lowered.program, length, logs, logWeights);
  if (!next)
    throw new TempogradError(
      "impossible-claim",
      "No trajectory of the pool's labels meets the claim. Add frames of the missing classes.",
    );
  return Array.from({ length: count }, () => next(random).values.map((values) => vocabulary.namesOf(values)));
}

/** Random traces that meet a claim, all equally likely. They rely on as few expiries as the claim allows. */
export function sampleTraces(claim: Claim, options: SampleOptions): string[][][] {
  const task = prepare("sampleTraces", claim, options);
  return draw(
    task,
    task.vocabulary.layout.variables.map(({ size }) => new Float64Array(size)),
  );
}

/** Random traces as from `sampleTraces`, over the labels that the pool has, each step with a frame of that label. */
export function sampleTrajectories(claim: Claim, pool: Pool, options: SampleOptions): Trajectory[] {
  const task = prepare("sampleTrajectories", claim, options);
  const { vocabulary, length, random } = task;
  const { data, shape } = toDense(pool?.frames, "The pool's frames");
  if (!Array.isArray(pool.labels) || pool.labels.length !== shape[0]) {
    throw new TempogradError(
      "bad-shape",
      `The pool has ${shape[0]} frames, so its labels must be an array of that many.`,
    );
  }
  if (shape[0] === 0) throw new TempogradError("empty", "The pool has no frames. Add some of each label.");
  const logs = vocabulary.layout.variables.map(({ size }) => new Float64Array(size).fill(-Infinity));
  const framesOf = new Map<string, number[]>();
  for (const [index, label] of pool.labels.entries()) {
    const values = within(`label ${index}`, () =>
      task.lowered.pfsa.valuesOf(typeof label === "string" ? [label] : label),
    );
    for (const [variable, value] of values.entries()) logs[variable][value] = 0;
    const key = JSON.stringify(vocabulary.namesOf(values));
    if (!framesOf.get(key)?.push(index)) framesOf.set(key, [index]);
  }

  const size = sizeOf(shape.slice(1));
  return draw(task, logs).map((trace) => {
    const frames = floats(data instanceof Float64Array ? "f64" : "f32", length * size);
    for (const [step, names] of trace.entries()) {
      const choices = framesOf.get(JSON.stringify(names));
      if (!choices) {
        const message = `The vocabulary lets exactly [${names.map(show).join(", ")}] hold, but the pool has no such frame.`;
        throw new TempogradError(
          "bad-value",
          `${message} Add one, or declare the names as one exclusive or joint group.`,
        );
      }
      const from = random.pick(choices) * size;
      frames.set(data.subarray(from, from + size), step * size);
    }
    return { frames: toNdarray(frames, [length, ...shape.slice(1)]), trace };
  });
}
