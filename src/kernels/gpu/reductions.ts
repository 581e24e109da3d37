/** Kernels in which each number is a sum or a maximum of many terms. */
import { sizeOf } from "../../arrays.ts";
import type { Axis, Epilogue } from "../backend.ts";
import { binary, combine, unary } from "./elementwise.ts";
import { inRuns } from "./runner.ts";
import { remembered } from "./source.ts";
import { split } from "./split.ts";
import type { Arguments, Extents, GpuArray, Storage } from "./storage.ts";

export interface Reduction {
  readonly op: "sum" | "max";
  readonly extents: Extents;
  readonly values: Arguments;
  readonly terms: number;
  /** From `reductionBody`, or any other that takes the terms in `TERM_RANGE` and applies the epilogue. */
  readonly body: string;
  /** The rounds of any loop within a term. */
  readonly rounds?: number;
  readonly block?: Extents;
  readonly epilogue?: Epilogue<GpuArray>;
}

/** Below this many rounds, a thread's loop is not worth sharing at the price of another launch. */
const SHORT_LOOP = 256;
/** A row this narrow is normalised afresh for each entry, in one launch. */
const NARROW_ROW = 32;

/** This thread's terms are those from `begin` up to `end`. */
export const TERM_RANGE = "const begin = firstTerm + share * span; const end = Math.min(lastTerm, begin + span);";

/** The two halves of the epilogue, as expressions. */
export const biasAt = (column: string): string => `(biased > 0 ? bias[biased * ${column}] : 0)`;
export const rectified = (total: string): string => `(relu > 0 && ${total} < 0 ? 0 : ${total})`;

const FOLD = {
  sum: { start: "0", step: "total += term;" },
  max: {
    start: "-infinity",
    step: "if (k === begin || term > total) { total = term; } else if (!(term <= total)) { total += term; }",
  },
};

/** `term` is statements that set `term`, which starts as 0, to term number `k`. */
export function reductionBody(op: Reduction["op"], term: string, lastAxis?: string): string {
  return `${TERM_RANGE}
    let total = ${FOLD[op].start};
    for (let k = begin; k < end; k += 1) { let term = 0; ${term} ${FOLD[op].step} }
    ${lastAxis ? `total += ${biasAt(lastAxis)};` : ""}
    return ${rectified("total")};`;
}

function withEpilogue(storage: Storage, x: GpuArray, { bias, relu }: Epilogue<GpuArray> = {}): GpuArray {
  if (x.length === 0) return x;
  const rows = bias && { shape: [x.length / bias.length, bias.length], aStrides: [bias.length, 1], bStrides: [0, 1] };
  const biased = rows ? binary(storage, "add", x, bias, rows) : x;
  return relu ? unary(storage, "relu", biased) : biased;
}

const stridedBody = remembered((op: Reduction["op"]) =>
  reductionBody(op, "term = x[block * blockStride + k * termStride + entry];", "entry"),
);

/** Reduces `x`, which is [terms, block, entry] or, with `blocksFirst`, [block, terms, entry]. */
function reduceStrided(
  storage: Storage,
  op: Reduction["op"],
  x: GpuArray,
  { outer, size, inner }: Axis,
  blocksFirst: boolean,
  epilogue?: Epilogue<GpuArray>,
): GpuArray {
  const [blockStride, termStride] = blocksFirst ? [size * inner, inner] : [inner, outer * inner];
  const values = { x, blockStride, termStride };
  const extents = { block: outer, entry: inner };
  return reduceTerms(storage, { op, extents, values, terms: size, body: stridedBody(op), epilogue });
}

/**
 * Where outputs are few and their terms many, threads share the terms, and their results are reduced in turn. The first
 * of `values` must be an array.
 */
export function reduceTerms(storage: Storage, reduction: Reduction): GpuArray {
  const { op, extents, values, terms, body, rounds = 1, block, epilogue } = reduction;
  const { page, loop, launchCost } = storage.limits;
  const outputs = sizeOf(Object.values(extents));
  const busyOutputs = (launchCost / 8) * (block ? sizeOf(Object.values(block)) : 1);
  const longest = Math.max(1, Math.floor(loop / Math.max(1, rounds)));
  const room = Math.floor(Math.min(page, busyOutputs) / Math.max(1, outputs));
  const shares = Math.max(1, Math.min(room, terms, Math.floor((terms * rounds) / SHORT_LOOP)));
  const span = Math.max(1, Math.min(longest, Math.ceil(terms / shares)));
  const launch = (firstTerm: number, count: number, epilogue?: Epilogue<GpuArray>): GpuArray => {
    const share = Math.max(1, Math.ceil(count / span));
    const bias = share === 1 ? epilogue?.bias : undefined;
    const all = {
      // Any array stands in for a missing bias, so that one shader serves with and without.
      bias: bias ?? Object.values(values)[0],
      biased: bias ? 1 : 0,
      relu: share === 1 && epilogue?.relu ? 1 : 0,
      firstTerm,
      lastTerm: firstTerm + count,
      span,
      infinity: Infinity,
      ...values,
    };
    const partial = storage.launch({ share, ...extents }, all, body, { work: span * rounds, block });
    if (share === 1) return partial;
    const inner = epilogue?.bias?.length || outputs;
    return reduceStrided(storage, op, partial, { outer: outputs / inner || 0, size: share, inner }, false, epilogue);
  };
  if (terms <= shares * span) return launch(0, terms, epilogue);
  const parts = inRuns(terms, shares * span, (first, count) => launch(first, count));
  const total = parts.reduce((a, b) => combine(storage, op === "sum" ? "add" : "max", a, b));
  return withEpilogue(storage, total, epilogue);
}

/** Fuses the epilogue into `compute` when that is called once, on the whole of the work. */
export function finishing(
  storage: Storage,
  epilogue: Epilogue<GpuArray> | undefined,
  compute: (fusedAt: (starts: object) => Epilogue<GpuArray> | undefined) => GpuArray,
): GpuArray {
  let fused = false;
  const result = compute((starts) => {
    fused = Object.keys(starts).length === 0;
    return fused ? epilogue : undefined;
  });
  return fused ? result : withEpilogue(storage, result, epilogue);
}

export function reduce(storage: Storage, op: "sum" | "max", x: GpuArray, sizes: Axis): GpuArray {
  const merge = op === "sum" ? "add" : "max";
  return split(
    storage,
    { sizes, operands: [[x, ["outer", "size", "inner"]]], output: ["outer", "inner"], merge },
    (axis, [x]) => reduceStrided(storage, op, x, axis, true),
  );
}

/** Gaps are compared by halves, which cannot overflow. */
const NARROW_SOFTMAX = `let peak = x[i];
  for (let k = 0; k < columnCount; k++) { peak = Math.max(peak, x[row * columnCount + k]); }
  let total = 0;
  for (let j = 0; j < columnCount; j++) {
    const other = x[row * columnCount + j];
    if (!(0.5 * other - 0.5 * peak < -52)) { total += Math.exp(other - peak); }
  }
  if (logarithm > 0) { return x[i] - peak - Math.log(total); }
  if (0.5 * x[i] - 0.5 * peak < -52) { return 0; }
  return Math.exp(x[i] - peak) / total;`;

export function softmax(storage: Storage, x: GpuArray, width: number, log: boolean): GpuArray {
  if (x.length === 0) return storage.join([]);
  const rows = x.length / width;
  if (width <= Math.min(NARROW_ROW, storage.limits.loop)) {
    const pages = storage.cut(x, Math.floor(storage.limits.page / width) * width);
    const normalise = (x: GpuArray): GpuArray =>
      storage.launch({ row: x.length / width, column: width }, { x, logarithm: log ? 1 : 0 }, NARROW_SOFTMAX, {
        work: 4 * width,
      });
    return storage.join(pages.map(normalise));
  }
  const axis = { outer: rows, size: width, inner: 1 };
  const byRow = { shape: [rows, width], aStrides: [width, 1], bStrides: [1, 0] };
  const shifted = binary(storage, "gap", x, reduce(storage, "max", x, axis), byRow);
  const weights = unary(storage, "exp", shifted);
  const total = reduce(storage, "sum", weights, axis);
  if (log) return binary(storage, "sub", shifted, unary(storage, "log", total), byRow);
  return binary(storage, "div", weights, total, byRow);
}
