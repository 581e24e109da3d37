/** From a caller's claims and lengths to the batch that the chain kernels take. */
import { type ArrayInput, showShape, toDense } from "../arrays.ts";
import { type ResolvedVocabulary, resolveVocabulary, type Vocabulary } from "../automata/vocabulary.ts";
import { type ErrorCode, TempogradError, within } from "../errors.ts";
import type { ChainBatch, ChainProgram } from "../kernels/program.ts";
import { type Claim, lowerClaim } from "./claim.ts";

export interface BatchOptions<Rows> {
  readonly vocabulary: Vocabulary;
  /** One for the batch, or one for each trajectory. */
  readonly claims: Claim | readonly Claim[];
  /** [T, C] for one trajectory, [B, T, C] for a padded batch, or [Σ lengths, C] for trajectories back to back. */
  readonly logits?: Rows;
  /** In place of `logits`. */
  readonly probs?: Rows;
  /** [B]. Padding is never read, and its gradient is 0. */
  readonly lengths?: ArrayLike<number>;
  /** Steps a second, for claims that have times with units. */
  readonly rate?: number;
}

export type ProgramOf = (claim: Claim, vocabulary: ResolvedVocabulary, rate?: number) => ChainProgram;

export const BATCH_OPTIONS = ["vocabulary", "claims", "logits", "probs", "lengths", "rate"];

export function inputOf(caller: string, { logits, probs }: BatchOptions<unknown>): ChainBatch["input"] {
  if ((logits === undefined) !== (probs === undefined)) return probs === undefined ? "logits" : "probs";
  throw new TempogradError("bad-option", `${caller} takes either logits or probs. Pass exactly one of them.`);
}

function readLengths(lengths: unknown, count: number | undefined, steps: number): Int32Array {
  if (lengths === undefined) return new Int32Array(count ?? 1).fill(steps);
  const { data, shape } = toDense(lengths as ArrayInput, "lengths");
  if (shape.length !== 1 || shape[0] !== (count ?? shape[0]) || shape[0] === 0) {
    const message = `lengths has shape ${showShape(shape)}. Give one length for each of the ${count ?? 1} trajectories.`;
    throw new TempogradError("bad-shape", message);
  }
  for (let b = 0; b < data.length; b++) {
    if (!(Number.isInteger(data[b]) && data[b] >= 1 && data[b] <= steps)) {
      const message = `lengths[${b}] is ${data[b]}. Give trajectory ${b} a whole number of steps from 1 to ${steps}.`;
      throw new TempogradError(data[b] === 0 ? "empty" : "bad-value", message);
    }
  }
  return new Int32Array(data);
}

/** `shape` is that of the `input`. */
export function readBatch(
  options: BatchOptions<unknown>,
  input: ChainBatch["input"],
  shape: readonly number[],
  programOf: ProgramOf = (claim, vocabulary, rate) => lowerClaim(claim, vocabulary, rate).program,
): ChainBatch {
  const vocabulary = resolveVocabulary(options.vocabulary);
  const { layout } = vocabulary;
  const misfit = (code: ErrorCode, advice: string): TempogradError =>
    new TempogradError(code, `${input} has shape ${showShape(shape)}. ${advice}`);
  if (shape.includes(0)) throw misfit("empty", "Give at least one step of one trajectory.");
  if (shape.length < 2 || shape.length > 3 || shape[shape.length - 1] !== layout.width) {
    const wanted = `Pass [steps, ${layout.width}] or [trajectories, steps, ${layout.width}]`;
    throw misfit(
      "bad-shape",
      `${wanted}: a column for each independent or exclusive name, and 2ⁿ for a joint group of n.`,
    );
  }
  const padded = shape.length === 3;
  const steps = shape[shape.length - 2];
  const lengths = readLengths(options.lengths, padded ? shape[0] : undefined, steps);
  const count = lengths.length;
  const starts = new Int32Array(count);
  let rows = 0;
  for (let b = 0; b < count; rows += padded ? steps : lengths[b], b++) starts[b] = rows;
  if (!padded && count > 1 && rows !== steps) {
    throw misfit("bad-shape", `Trajectories back to back need ${rows} rows, the sum of their lengths.`);
  }

  const { claims, rate } = options;
  const programs = new Array<ChainProgram>(count);
  if (!Array.isArray(claims)) programs.fill(programOf(claims as Claim, vocabulary, rate));
  else if (claims.length === count) {
    for (let b = 0; b < count; b++) {
      const isRepeat = b > 0 && claims[b] === claims[b - 1];
      programs[b] = isRepeat
        ? programs[b - 1]
        : within(`trajectory ${b}`, () => programOf(claims[b], vocabulary, rate));
    }
  } else {
    const message = `There are ${claims.length} claims for ${count} trajectories. Give one for each, or one alone, not in an array.`;
    throw new TempogradError("bad-shape", message);
  }
  return { layout, input, programs, starts, lengths };
}
