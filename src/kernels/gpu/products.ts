/**
 * Matmul, and the convolutions that are one in all but their indices. A thread computes a square block of the product,
 * so a block of side s reads 2s numbers for s² multiply-adds. gpu.js has no memory that threads share.
 */
import type { Epilogue, Product } from "../backend.ts";
import { biasAt, finishing, type Reduction, rectified, reduceTerms, TERM_RANGE } from "./reductions.ts";
import { remembered } from "./source.ts";
import { split } from "./split.ts";
import type { GpuArray, Storage } from "./storage.ts";

/**
 * Source that finds the factors of term `k` in the arrays `left` and `right`. Text with `#` is repeated for each row
 * `m#` or column `n#` of the block.
 */
interface Factors {
  readonly forRow?: string;
  readonly forTerm?: string;
  /** Statements that declare `leftAt#`, an index. */
  readonly left: string;
  /** The condition under which that index is good. Otherwise the factor is 0. */
  readonly inside?: string;
  /** An index. */
  readonly right: string;
  /** The rounds `j` of a loop within each term, over neighbours in `left`. */
  readonly inner?: string;
}

/** Gives the body for a block's side. */
export type ProductKernel = (side: number) => string;

const SMALL_SIDE = 4;
/** A larger block is used from this many entries, which still leaves a card 16,384 threads. */
const LARGE_PRODUCT = 2 ** 20;

export function productKernel({ forRow = "", forTerm = "", left, inside, right, inner }: Factors): ProductKernel {
  return remembered((side: number) => {
    const each = (text: string, mark = "#", separator = "\n"): string =>
      Array.from({ length: side }, (_, k) => text.replaceAll(mark, `${k}`)).join(separator);
    const eachEntry = (text: string): string => each(each(text, "@"));
    // Choices rather than branches, which make a shader slow to compile.
    const factor = `left[${inside ? "safeAt#" : "leftAt#"}${inner ? " + j" : ""}]`;
    const products = `${each(`const a# = ${inside ? `inside# ? ${factor} : 0` : factor}; const b# = right[${right}];`)}
      ${eachEntry("sum#x@ += a# * b@;")}`;
    const anyInside = inside ? each("inside#", "#", " || ") : "true";
    // A block that overhangs the edge computes and stores the last row or column again.
    return `${TERM_RANGE}
      ${each(`const m# = Math.min(m + #, mCount - 1); const n# = Math.min(n + #, nCount - 1); ${forRow}`)}
      ${eachEntry("let sum#x@ = 0;")}
      for (let k = begin; k < end; k += 1) {
        ${forTerm}
        ${each(`${left} ${inside ? `const inside# = ${inside}; const safeAt# = inside# ? leftAt# : 0;` : ""}`)}
        ${inner ? `if (${anyInside}) { for (let j = 0; j < ${inner}; j++) { ${products} } }` : products}
      }
      ${each(`const bias# = ${biasAt("n#")}; const rowStart# = i - n + (m# - m) * nCount;`)}
      ${eachEntry(`sum#x@ += bias@; store(rowStart# + n@, ${rectified("sum#x@")});`)}
      return 0;`;
  });
}

/** `extents` end in the rows `m` and the columns `n`. */
export function blockProduct(
  storage: Storage,
  kernel: ProductKernel,
  { extents, values, terms, rounds, epilogue }: Omit<Reduction, "op" | "body" | "block">,
): GpuArray {
  const { m, n } = extents;
  const { block } = storage.limits;
  const side = m * n >= LARGE_PRODUCT && Math.min(m, n) >= block ? block : Math.min(block, SMALL_SIDE);
  const body = kernel(side);
  return reduceTerms(storage, {
    op: "sum",
    extents,
    values,
    terms,
    rounds,
    epilogue,
    body,
    block: { m: side, n: side },
  });
}

const MATMUL = productKernel({
  forRow: "const rowAt# = item * leftItem + m# * leftRow; const columnAt# = item * rightItem + n# * rightColumn;",
  left: "const leftAt# = rowAt# + k * leftStep;",
  right: "columnAt# + k * rightStep",
});

export function matmul(
  storage: Storage,
  a: GpuArray,
  b: GpuArray,
  { batch, m, k, n, transposeA, transposeB }: Product,
  epilogue?: Epilogue<GpuArray>,
): GpuArray {
  const operands = [
    [a, transposeA ? (["batch", "k", "m"] as const) : (["batch", "m", "k"] as const)],
    [b, transposeB ? (["batch", "n", "k"] as const) : (["batch", "k", "n"] as const)],
  ] as const;
  const work = { sizes: { batch, m, k, n }, operands, output: ["batch", "m", "n"] } as const;
  return finishing(storage, epilogue, (fusedAt) =>
    split(storage, work, ({ batch, m, k, n }, [left, right], starts) => {
      const [leftRow, leftStep] = transposeA ? [1, m] : [k, 1];
      const [rightColumn, rightStep] = transposeB ? [k, 1] : [1, n];
      return blockProduct(storage, MATMUL, {
        extents: { item: batch, m, n },
        values: { left, right, leftItem: m * k, leftRow, leftStep, rightItem: k * n, rightColumn, rightStep },
        terms: k,
        epilogue: fusedAt(starts),
      });
    }),
  );
}
