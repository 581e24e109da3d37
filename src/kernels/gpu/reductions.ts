/** Kernels in which each number is a sum or a maximum of many terms. */
import { sizeOf } from "../../arrays.ts";
import type { Axis, Epilogue, Product } from "../backend.ts";
import { binary, combine, SPECIAL, unary } from "./elementwise.ts";
import { split } from "./split.ts";
import { type Arguments, type Extents, type GpuArray, inRuns, type Storage } from "./storage.ts";

export interface Reduction {
  readonly op: "sum" | "max";
  readonly extents: Extents;
  readonly values: Arguments;
  readonly terms: number;
  /** Statements that set `term` to term number `k`. Left alone, it changes nothing. */
  readonly term: string;
  /** The rounds of any loop within a term. */
  readonly rounds?: number;
  readonly epilogue?: Epilogue<GpuArray>;
}

/** Below this many rounds, a thread's loop is not worth sharing at the price of another launch. */
const SHORT_LOOP = 256;
/** A row this narrow is normalised afresh for each entry, in one launch. */
const NARROW_ROW = 32;

const FOLD = {
  sum: { start: "0", step: "total += term;" },
  max: {
    start: "-infinity",
    step: "if (term > total) { total = term; } else if (!(term <= total)) { total += term; }",
  },
};

function withEpilogue(storage: Storage, x: GpuArray, { bias, relu }: Epilogue<GpuArray> = {}): GpuArray {
  if (x.length === 0) return x;
  const rows = bias && { shape: [x.length / bias.length, bias.length], aStrides: [bias.length, 1], bStrides: [0, 1] };
  const biased = rows ? binary(storage, "add", x, bias, rows) : x;
  return relu ? unary(storage, "relu", biased) : biased;
}

/** Where outputs are few and their terms many, threads share the terms, and their results are reduced in turn. */
export function reduceTerms(storage: Storage, reduction: Reduction): GpuArray {
  const { op, extents, values, terms, term, rounds = 1, epilogue = {} } = reduction;
  const { page, loop, launchCost } = storage.limits;
  const outputs = sizeOf(Object.values(extents));
  const longest = Math.max(1, Math.floor(loop / Math.max(1, rounds)));
  const room = Math.floor(Math.min(page, launchCost / 8) / Math.max(1, outputs));
  const shares = Math.max(1, Math.min(room, terms, Math.floor((terms * rounds) / SHORT_LOOP)));
  const span = Math.max(1, Math.min(longest, Math.ceil(terms / shares)));
  const launch = (first: number, count: number, { bias, relu }: Epilogue<GpuArray>): GpuArray => {
    const body = `let total = ${FOLD[op].start};
      const end = Math.min(lastTerm, firstTerm + (share + 1) * span);
      for (let k = firstTerm + share * span; k < end; k += 1) { let term = ${FOLD[op].start}; ${term} ${FOLD[op].step} }
      ${bias ? `total += bias[${Object.keys(extents).at(-1)}];` : ""}
      if (relu > 0 && total < 0) { return 0; }
      return total;`;
    const bounds = { firstTerm: first, lastTerm: first + count, span, relu: relu ? 1 : 0, ...(bias && { bias }) };
    const share = Math.max(1, Math.ceil(count / span));
    const partial = storage.launch({ share, ...extents }, { ...values, ...bounds, ...SPECIAL }, body);
    return share > 1 ? reduce(storage, op, partial, { outer: 1, size: share, inner: outputs }) : partial;
  };
  if (terms <= span) return launch(0, terms, epilogue);
  const parts = inRuns(terms, shares * span, (first, count) => launch(first, count, {}));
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
    ({ outer, size, inner }, [x]) =>
      reduceTerms(storage, {
        op,
        extents: { block: outer, entry: inner },
        values: { x, size },
        terms: size,
        term: "term = x[(block * size + k) * entryCount + entry];",
      }),
  );
}

export function matmul(
  storage: Storage,
  a: GpuArray,
  b: GpuArray,
  product: Product,
  epilogue?: Epilogue<GpuArray>,
): GpuArray {
  const { transposeA, transposeB, ...sizes } = product;
  const operands = [
    [a, transposeA ? (["batch", "k", "m"] as const) : (["batch", "m", "k"] as const)],
    [b, transposeB ? (["batch", "n", "k"] as const) : (["batch", "k", "n"] as const)],
  ] as const;
  return finishing(storage, epilogue, (fusedAt) =>
    split(storage, { sizes, operands, output: ["batch", "m", "n"] }, ({ batch, m, k, n }, [a, b], starts) => {
      const [aRow, aStep] = transposeA ? [1, m] : [k, 1];
      const [bColumn, bStep] = transposeB ? [k, 1] : [1, n];
      return reduceTerms(storage, {
        op: "sum",
        extents: { item: batch, row: m, column: n },
        values: { a, aItem: m * k, aRow, aStep, b, bItem: k * n, bColumn, bStep },
        terms: k,
        term: "term = a[item * aItem + row * aRow + k * aStep] * b[item * bItem + column * bColumn + k * bStep];",
        epilogue: fusedAt(starts),
      });
    }),
  );
}

const NARROW_SOFTMAX = `let peak = x[i];
  for (let k = 0; k < columnCount; k++) { peak = Math.max(peak, x[row * columnCount + k]); }
  let total = 0;
  for (let j = 0; j < columnCount; j++) {
    const gap = x[row * columnCount + j] - peak;
    if (!(gap < -104)) { total += Math.exp(gap); }
  }
  const own = x[i] - peak;
  if (logarithm > 0) { return own - Math.log(total); }
  if (own < -104) { return 0; }
  return Math.exp(own) / total;`;

export function softmax(storage: Storage, x: GpuArray, width: number, log: boolean): GpuArray {
  if (x.length === 0) return storage.join([]);
  const rows = x.length / width;
  if (width <= Math.min(NARROW_ROW, storage.limits.loop)) {
    const pages = storage.cut(x, Math.floor(storage.limits.page / width) * width);
    const normalise = (x: GpuArray): GpuArray =>
      storage.launch({ row: x.length / width, column: width }, { x, logarithm: log ? 1 : 0 }, NARROW_SOFTMAX);
    return storage.join(pages.map(normalise));
  }
  const axis = { outer: rows, size: width, inner: 1 };
  const byRow = { shape: [rows, width], aStrides: [width, 1], bStrides: [1, 0] };
  const shifted = binary(storage, "sub", x, reduce(storage, "max", x, axis), byRow);
  const weights = unary(storage, "exp", shifted);
  const total = reduce(storage, "sum", weights, axis);
  if (log) return binary(storage, "sub", shifted, unary(storage, "log", total), byRow);
  return binary(storage, "div", weights, total, byRow);
}
