/** What `score` does on every back end before and after the chain runs: read its options, and explain bad numbers. */
import {
  type ArrayInput,
  type ArrayOutput,
  type Dense,
  type FloatArray,
  type Precision,
  precisionOf,
  showShape,
  toDense,
  toNdarray,
} from "./arrays.ts";
import { resolveVocabulary, type Vocabulary } from "./automata/vocabulary.ts";
import { TempogradError, within } from "./errors.ts";
import { type Claim, lowerClaim } from "./gltl/claim.ts";
import type { ChainBatch, ChainProgram } from "./kernels/program.ts";
import { checkChoice, checkKeys } from "./options.ts";
import { show } from "./text.ts";

export interface ScoreOptions {
  readonly vocabulary: Vocabulary;
  /** One for the batch, or one for each trajectory. */
  readonly claims: Claim | readonly Claim[];
  /** [T, C] or [B, T, C], where a row holds the vocabulary's columns in order. */
  readonly logits?: ArrayInput;
  /** In place of `logits`. The columns of an exclusive or joint group must sum to 1. */
  readonly probs?: ArrayInput;
  /** [B]: each trajectory's steps. Later rows are never read, and their gradient is 0. Default: T for all. */
  readonly lengths?: ArrayLike<number>;
  /** Default: false. */
  readonly gradient?: boolean;
  /** Default: f32 for a Float32Array, and otherwise f64. */
  readonly precision?: Precision;
}

export interface ScoreResult {
  /** [B]: log P(claim | trajectory), which is −∞ for an impossible claim. */
  readonly logP: FloatArray;
  /** d logP / d input, in the input's shape, if it was asked for. */
  readonly gradient?: ArrayOutput;
}

export interface ScoreRequest {
  readonly batch: ChainBatch;
  /** The caller's own numbers, which may be of another type than `precision`. */
  readonly rows: Dense["data"];
  readonly shape: readonly number[];
  readonly precision: Precision;
  readonly gradient: boolean;
}

export const SCORE_OPTIONS = ["vocabulary", "claims", "logits", "probs", "lengths", "gradient", "precision"];

/** Room for a softmax that was computed in f32 or printed to four places, but not for unnormalised scores. */
const SUM_TOLERANCE = 1e-3;

function readLengths(lengths: unknown, count: number, steps: number): Int32Array {
  const result = new Int32Array(count).fill(steps);
  if (lengths === undefined) return result;
  const { data, shape } = toDense(lengths as ArrayInput, "lengths");
  if (shape.length !== 1 || shape[0] !== count) {
    const message = `lengths has shape ${showShape(shape)}. Give one length for each of the ${count} trajectories.`;
    throw new TempogradError("bad-shape", message);
  }
  for (let b = 0; b < count; b++) {
    if (!(Number.isInteger(data[b]) && data[b] >= 1 && data[b] <= steps)) {
      const message = `lengths[${b}] is ${data[b]}. Give trajectory ${b} a whole number of steps from 1 to ${steps}.`;
      throw new TempogradError(data[b] === 0 ? "empty" : "bad-value", message);
    }
    result[b] = data[b];
  }
  return result;
}

/** Checks everything but the numbers of logits, which the chain finds at less cost: see `scoreResult`. */
export function readScoreOptions(options: ScoreOptions, known: readonly string[] = SCORE_OPTIONS): ScoreRequest {
  checkKeys("score", options, known);
  const { claims, logits, probs, gradient = false } = options;
  if ((logits === undefined) === (probs === undefined)) {
    throw new TempogradError("bad-option", "score takes either logits or probs. Pass exactly one of them.");
  }
  if (typeof gradient !== "boolean") {
    throw new TempogradError("bad-option", `gradient must be true or false, not ${show(gradient)}.`);
  }
  const vocabulary = resolveVocabulary(options.vocabulary);
  const { layout } = vocabulary;
  const input = logits === undefined ? "probs" : "logits";
  const { data: rows, shape } = toDense((logits === undefined ? probs : logits) as ArrayInput, input);
  const precision = checkChoice("precision", options.precision ?? precisionOf(rows), ["f32", "f64"]);
  if (rows.length === 0) {
    throw new TempogradError(
      "empty",
      `${input} has shape ${showShape(shape)}. Give at least one step of one trajectory.`,
    );
  }
  if (shape.length < 2 || shape.length > 3 || shape[shape.length - 1] !== layout.width) {
    const wanted = `Pass [steps, ${layout.width}] or [trajectories, steps, ${layout.width}]`;
    const columns = "a column for each independent or exclusive name, and 2ⁿ for a joint group of n";
    throw new TempogradError("bad-shape", `${input} has shape ${showShape(shape)}. ${wanted}: ${columns}.`);
  }
  const count = shape.length === 3 ? shape[0] : 1;
  const steps = shape[shape.length - 2];
  const lengths = readLengths(options.lengths, count, steps);
  const starts = new Int32Array(count);
  for (let b = 0; b < count; b++) starts[b] = b * steps;

  let programs: ChainProgram[];
  if (!Array.isArray(claims)) programs = new Array(count).fill(lowerClaim(claims as Claim, vocabulary).program);
  else if (claims.length === count) {
    programs = Array.from(claims, (claim, b) => within(`trajectory ${b}`, () => lowerClaim(claim, vocabulary).program));
  } else {
    const message = `There are ${claims.length} claims for ${count} trajectories. Give one for each, or one alone, not in an array.`;
    throw new TempogradError("bad-shape", message);
  }
  const request: ScoreRequest = {
    batch: { layout, input, programs, starts, lengths },
    rows,
    shape,
    precision,
    gradient,
  };
  if (input === "probs") checkRows(request);
  return request;
}

/** Refuses the first number that is not a finite logit or part of a distribution, and gives its place. */
export function checkRows({ batch, rows, shape, precision }: ScoreRequest): void {
  const { layout, input, starts, lengths } = batch;
  const most = input === "probs" ? 1 : precision === "f32" ? 3.4028235e38 : Number.MAX_VALUE;
  const least = input === "probs" ? 0 : -most;
  const refuse = (b: number, t: number, columns: string | number, fault: string): never => {
    const place = `${input}[${shape.length === 3 ? `${b}, ` : ""}${t}, ${columns}] (trajectory ${b}, step ${t})`;
    throw new TempogradError("bad-value", `${place} ${fault}`);
  };
  for (let b = 0; b < starts.length; b++) {
    for (let t = 0; t < lengths[b]; t++) {
      const row = (starts[b] + t) * layout.width;
      for (const { column, size, kind } of layout.variables) {
        const end = column + (kind === "softmax" ? size : 1);
        let sum = 0;
        for (let c = column; c < end; c++) {
          const x = rows[row + c];
          if (!(x >= least && x <= most)) refuse(b, t, c, `is ${x}. ${adviceFor(x, input)}`);
          sum += x;
        }
        if (input === "probs" && kind === "softmax" && Math.abs(sum - 1) > SUM_TOLERANCE) {
          refuse(b, t, `${column}…${end - 1}`, `sum to ${sum}. Make this group sum to 1, or pass logits.`);
        }
      }
    }
  }
}

function adviceFor(x: number, input: ChainBatch["input"]): string {
  if (input === "probs") return "Replace it with a probability from 0 to 1, or pass logits.";
  if (Number.isFinite(x)) return 'It is too large for f32: pass precision: "f64".';
  return `Replace it with a finite number${Number.isNaN(x) ? "" : ", or pass probs, which may be exactly 0 or 1"}.`;
}

/** Wraps what the chain gave. A NaN there means a number that is not finite, which is then found and refused. */
export function scoreResult(request: ScoreRequest, logP: FloatArray, gradient?: FloatArray): ScoreResult {
  for (let b = 0; b < logP.length; b++) if (Number.isNaN(logP[b])) checkRows(request);
  return gradient ? { logP, gradient: toNdarray(gradient, request.shape) } : { logP };
}
