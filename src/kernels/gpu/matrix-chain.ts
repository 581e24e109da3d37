/** start × ∏ matrices × end, in wide numbers, so that only the result itself can overflow or underflow. */
import type { MatrixChainOperands, MatrixChainResult, MatrixChainShape } from "../backend.ts";
import { SPECIAL } from "./elementwise.ts";
import { concat, fill, slice } from "./layout.ts";
import { inRuns } from "./runner.ts";
import type { GpuArray, Storage } from "./storage.ts";
import { DOT, matrixStrides, planSweep, sweep, type Tile, tileCapacity } from "./sweep.ts";
import { addProduct, declareWide, loadWide, rescale, returnLog, returnPair, returnWide } from "./wide.ts";

type Operands = MatrixChainOperands<GpuArray>;

const TO_LANES = `${declareWide("value", "x[lane * entryCount + entry]")} ${returnWide("value")}`;

/** Reads the matrices as they were given, [lane, step, from, to]. */
const STEP = `const matrix = (lane * steps + step) * stateCount * stateCount + state * stateStride;
  ${declareWide("sum", "0")}
  for (let k = 0; k < stateCount; k++) {
    ${loadWide("a", "done", "previous + k * laneCount + lane")}
    ${declareWide("b", "matrices[matrix + k * termStride]")} ${rescale("b")}
    ${addProduct("a", "b")}
  }
  ${returnWide("sum")}`;

const PRODUCT = `${DOT} ${returnWide("sum")}`;

const VALUE = `${loadWide("product", "products", "lane")}
  if (logarithm > 0) { ${returnLog("product")} }
  return narrow(product, productExponent);`;

/** upstream, or for the logarithm upstream / product. */
const SEED = `${declareWide("seed", "upstream[lane]")}
  if (logarithm > 0) {
    ${loadWide("product", "products", "lane")}
    if (product === 0) { ${returnPair("0")} }
    ${rescale("seed")}
    seed /= product; seedExponent -= productExponent;
  }
  ${returnWide("seed")}`;

const VECTOR_GRADIENT = `${loadWide("seed", "seeds", "lane")} ${loadWide("a", "vector", "state * laneCount + lane")}
  return narrow(seed * a, seedExponent + aExponent);`;

const MATRIX_GRADIENT = `${loadWide("seed", "seeds", "lane")}
  ${loadWide("a", "alphas", "(step * fromCount + from) * laneCount + lane")}
  ${loadWide("b", "betas", "((step + 1) * toCount + to) * laneCount + lane")}
  return narrow(seed * a * b, seedExponent + aExponent + bExponent);`;

/** As many wide numbers as take the room, in a tile, that a step's matrix takes in a page. */
function slotsOf(size: number): number {
  return Math.max(size, Math.ceil(size ** 2 / 4));
}

function chainInLanes(storage: Storage, operands: Operands, shape: MatrixChainShape): MatrixChainResult<GpuArray> {
  const { batch: lane, steps, size } = shape;
  const logarithm = shape.log ? 1 : 0;
  const toLanes = (x: GpuArray): GpuArray => storage.launch({ entry: x.length / lane, lane, part: 2 }, { x }, TO_LANES);
  const plan = planSweep(storage.limits, { lanes: lane, states: size, steps, slots: slotsOf(size) });
  const load = (first: number, count: number): Tile => {
    const matrices = slice(storage, operands.matrices, { outer: lane, size: steps, inner: size * size }, first, count);
    return {
      matrices: () => toLanes(matrices),
      step: (direction) => ({
        body: STEP,
        values: { matrices, steps: count, ...matrixStrides(direction, size) },
        terms: size,
        mostTerms: size,
      }),
    };
  };
  const { last, reverse } = sweep(storage, plan, toLanes(operands.start), load, true);
  const end = toLanes(operands.end);
  const products = storage.launch({ lane, part: 2 }, { alpha: last, beta: end, size }, PRODUCT);
  return {
    value: storage.launch({ lane }, { products, logarithm, ...SPECIAL }, VALUE),
    gradient: (upstream) => {
      const seeds = storage.launch({ lane, part: 2 }, { upstream, products, logarithm }, SEED);
      const [first, tiles] = reverse(end, (_, alphas, betas) => {
        const step = alphas.length / last.length - 1;
        return storage.launch({ lane, step, from: size, to: size }, { seeds, alphas, betas }, MATRIX_GRADIENT);
      });
      const scaled = (vector: GpuArray): GpuArray =>
        storage.launch({ lane, state: size }, { seeds, vector }, VECTOR_GRADIENT);
      return { start: scaled(first), matrices: concat(storage, tiles, lane), end: scaled(last) };
    },
  };
}

export function matrixChain(
  storage: Storage,
  operands: Operands,
  shape: MatrixChainShape,
): MatrixChainResult<GpuArray> {
  const { batch, steps, size, log } = shape;
  if (size === 0) return { value: fill(storage, batch, log ? -Infinity : 0), gradient: () => operands };
  const share = (x: GpuArray, first: number, count: number): GpuArray =>
    storage.range(x, first * (x.length / batch), count * (x.length / batch));
  // Whole chains side by side need no copy of their matrices.
  const lanes = Math.max(1, Math.floor(tileCapacity(storage.limits) / ((steps + 1) * slotsOf(size))));
  const groups = inRuns(batch, lanes, (first, count) => {
    const [start, matrices, end] = [operands.start, operands.matrices, operands.end].map((x) => share(x, first, count));
    return { first, count, ...chainInLanes(storage, { start, matrices, end }, { ...shape, batch: count }) };
  });
  return {
    value: storage.join(groups.map(({ value }) => value)),
    gradient: (upstream) =>
      storage.scope(() => {
        const parts = groups.map(({ first, count, gradient }) =>
          storage.scope(() => gradient(share(upstream, first, count))),
        );
        const whole = (name: keyof Operands): GpuArray => storage.join(parts.map((part) => part[name]));
        return { start: whole("start"), matrices: whole("matrices"), end: whole("end") };
      }),
  };
}
