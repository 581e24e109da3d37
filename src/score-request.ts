/** What `score` does on every back end before and after the chain runs: read its options, and explain bad numbers. */
import {
  type ArrayInput,
  type ArrayOutput,
  type Dense,
  type FloatArray,
  type Precision,
  precisionOf,
  toDense,
} from "./arrays.ts";
import { TempogradError } from "./errors.ts";
import { BATCH_OPTIONS, type BatchOptions, inputOf, type ProgramOf, readBatch } from "./gltl/batch.ts";
import { type ChainBatch, rangeOf, SUM_TOLERANCE } from "./kernels/program.ts";
import { toNdarray } from "./ndarrays.ts";
import { checkChoice, checkKeys } from "./options.ts";
import { show } from "./text.ts";

export interface ScoreOptions extends BatchOptions<ArrayInput> {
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

export const SCORE_OPTIONS = [...BATCH_OPTIONS, "gradient", "precision"];

/** Checks everything but the numbers of logits, which the chain finds at less cost: see `scoreResult`. */
export function readScoreOptions(
  options: ScoreOptions,
  known: readonly string[] = SCORE_OPTIONS,
  programOf?: ProgramOf,
): ScoreRequest {
  checkKeys("score", options, known);
  const { gradient = false } = options;
  if (typeof gradient !== "boolean") {
    throw new TempogradError("bad-option", `gradient must be true or false, not ${show(gradient)}.`);
  }
  const input = inputOf("score", options);
  const { data: rows, shape } = toDense(options[input] as ArrayInput, input);
  const precision = checkChoice("precision", options.precision ?? precisionOf(rows), ["f32", "f64"]);
  const request = { batch: readBatch(options, input, shape, programOf), rows, shape, precision, gradient };
  if (input === "probs") checkRows(request);
  return request;
}

/** Refuses the first number that is not a finite logit or part of a distribution, and gives its place. */
export function checkRows({ batch, rows, shape, precision }: ScoreRequest): void {
  const { layout, input, starts, lengths } = batch;
  const [least, most] = rangeOf(input, precision);
  const isProbs = input === "probs";
  const refuse = (b: number, t: number, columns: string | number, fault: string): never => {
    const place = `${input}[${shape.length === 3 ? `${b}, ${t}` : starts[b] + t}, ${columns}] (trajectory ${b}, step ${t})`;
    throw new TempogradError("bad-value", `${place} ${fault}`);
  };
  for (let b = 0; b < starts.length; b++) {
    for (let t = 0; t < lengths[b]; t++) {
      const row = (starts[b] + t) * layout.width;
      for (let v = 0; v < layout.variables.length; v++) {
        const { column, size, kind } = layout.variables[v];
        const end = column + (kind === "softmax" ? size : 1);
        let sum = 0;
        for (let c = column; c < end; c++) {
          const x = rows[row + c];
          if (!(x >= least && x <= most)) refuse(b, t, c, `is ${x}. ${adviceFor(x, input)}`);
          sum += x;
        }
        if (isProbs && kind === "softmax" && Math.abs(sum - 1) > SUM_TOLERANCE) {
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

/** Wraps what the chain gave. A NaN there means a number out of range, which is then found and refused. */
export function scoreResult(request: ScoreRequest, logP: FloatArray, gradient?: FloatArray): ScoreResult {
  for (let b = 0; b < logP.length; b++) if (Number.isNaN(logP[b])) checkRows(request);
  return gradient ? { logP, gradient: toNdarray(gradient, request.shape) } : { logP };
}
