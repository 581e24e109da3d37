/** start × ∏ matrices × end, in wide numbers, so that only the result itself can overflow or underflow. */
import type { MatrixChainResult, MatrixChainShape, OperandsWithEmissions } from "../backend.ts";
import { combine, SPECIAL } from "./elementwise.ts";
import { concat, fill, slice } from "./layout.ts";
import { reduceTerms, reductionBody } from "./reductions.ts";
import { inRuns } from "./runner.ts";
import { coordinates } from "./source.ts";
import type { Arguments, GpuArray, Storage } from "./storage.ts";
import { DOT, matrixStrides, planSweep, sweep, type Tile, tileCapacity } from "./sweep.ts";
import { addProduct, declareWide, loadWide, rescale, returnLog, returnPair, returnWide, WIDE_WORK } from "./wide.ts";

type Operands = OperandsWithEmissions<GpuArray>;

/** `slopes` are [lane, step, …], by whichever operand has steps. With emissions, `shared` is by the one matrix. */
interface MatrixTile extends Tile {
  gradient(factors: Arguments): { slopes: GpuArray; shared?: GpuArray };
}

/** Declares `name` as a float of any size, in range. */
const widened = (name: string, float: string): string => declareWide(name, float) + rescale(name) + rescale(name);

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

/** Reads one matrix for all steps, and emissions [lane, step, to]. */
const SHARED_STEP = `const row = (lane * steps + step) * stateCount;
  ${declareWide("sum", "0")}
  for (let k = 0; k < stateCount; k++) {
    ${loadWide("a", "done", "previous + k * laneCount + lane")}
    ${widened("b", "matrices[state * stateStride + k * termStride]")}
    ${widened("emission", "emissions[row + state * forward + k * (1 - forward)]")}
    ${addProduct("a", "b", "emission")}
  }
  ${returnWide("sum")}`;

const SHARED_MATRICES = `${widened("entry", "matrices[from * toCount + to]")}
  ${widened("emission", "emissions[(lane * stepCount + step) * toCount + to]")}
  entry *= emission; entryExponent += emissionExponent;
  ${returnWide("entry")}`;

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

/**
 * Sets `slope` to the derivative by `entry`. That of a logarithm at an entry of 0 has no bound, and is cut off as on the
 * CPU, so that the exp or softmax that made the 0 does not meet 0 × ∞.
 */
function slopeAt(entry: string, mantissa: string, exponent: string): string {
  return `let slope = 0;
    if (logarithm > 0) { slope = narrowWithin(${mantissa}, ${exponent}, ${entry} === 0 ? ${2 ** 100} : 3.4e38); }
    else { slope = narrow(${mantissa}, ${exponent}); }`;
}

const VECTOR_GRADIENT = `${loadWide("seed", "seeds", "lane")} ${loadWide("a", "vector", "state * laneCount + lane")}
  ${slopeAt("operand[i]", "seed * a", "seedExponent + aExponent")}
  return slope;`;

/** Declares `weighted` as the seed times β at state `to` after the step. */
const weightedBeta = (lanes: string): string => `${loadWide("seed", "seeds", "lane")}
  ${loadWide("weighted", "betas", `((step + 1) * toCount + to) * ${lanes} + lane`)}
  weighted *= seed; weightedExponent += seedExponent; ${rescale("weighted")}`;

const MATRIX_GRADIENT = `${weightedBeta("laneCount")}
  ${loadWide("a", "alphas", "(step * fromCount + from) * laneCount + lane")}
  ${slopeAt("matrices[i]", "a * weighted", "aExponent + weightedExponent")}
  return slope;`;

const EMISSION_GRADIENT = `${weightedBeta("laneCount")}
  ${declareWide("sum", "0")}
  for (let k = 0; k < toCount; k++) {
    ${loadWide("a", "alphas", "(step * toCount + k) * laneCount + lane")} ${widened("b", "matrices[k * toCount + to]")}
    ${addProduct("a", "b")}
  }
  ${slopeAt("emissions[i]", "sum * weighted", "sumExponent + weightedExponent")}
  return slope;`;

const SHARED_GRADIENT = reductionBody(
  "sum",
  `${coordinates("k", ["step", "lane"], ["lanes"])} ${weightedBeta("lanes")}
  ${loadWide("a", "alphas", "(step * fromCount + from) * lanes + lane")}
  ${widened("emission", "emissions[(lane * steps + step) * toCount + to]")}
  ${slopeAt("matrices[from * toCount + to]", "a * emission * weighted", "aExponent + emissionExponent + weightedExponent")}
  term = slope;`,
);

/** As many wide numbers as take the room, in a tile, that a step's own numbers take in a page. */
function slotsOf({ emissions }: Operands, size: number): number {
  return emissions ? size : Math.max(size, Math.ceil(size ** 2 / 4));
}

function toLanes(storage: Storage, x: GpuArray, lane: number): GpuArray {
  return storage.launch({ entry: x.length / lane, lane, part: 2 }, { x }, TO_LANES);
}

function denseTile(storage: Storage, matrices: GpuArray, { batch: lane, steps, size }: MatrixChainShape): MatrixTile {
  return {
    matrices: () => toLanes(storage, matrices, lane),
    step: (direction) => {
      const values = { matrices, steps, ...matrixStrides(direction, size) };
      return { body: STEP, values, terms: size, mostTerms: size };
    },
    gradient: (factors) => ({
      slopes: storage.launch({ lane, step: steps, from: size, to: size }, { matrices, ...factors }, MATRIX_GRADIENT),
    }),
  };
}

function sharedTile(storage: Storage, matrices: GpuArray, emissions: GpuArray, shape: MatrixChainShape): MatrixTile {
  const { batch: lane, steps, size } = shape;
  const square = { from: size, to: size };
  return {
    matrices: () => storage.launch({ step: steps, ...square, lane, part: 2 }, { matrices, emissions }, SHARED_MATRICES),
    step: (direction) => {
      const forward = direction === "forward" ? 1 : 0;
      const values = { matrices, emissions, steps, forward, ...matrixStrides(direction, size) };
      return { body: SHARED_STEP, values, terms: size, mostTerms: size };
    },
    gradient: (factors) => ({
      slopes: storage.launch({ lane, step: steps, to: size }, { matrices, emissions, ...factors }, EMISSION_GRADIENT, {
        work: WIDE_WORK * size,
      }),
      shared: reduceTerms(storage, {
        op: "sum",
        extents: square,
        values: { matrices, emissions, ...factors, lanes: lane, steps },
        terms: lane * steps,
        rounds: WIDE_WORK,
        body: SHARED_GRADIENT,
      }),
    }),
  };
}

/** The sum of gradients by the shared matrix, of which a chain of no steps has none. */
function total(storage: Storage, parts: readonly GpuArray[], length: number): GpuArray {
  return parts.length > 0 ? parts.reduce((a, b) => combine(storage, "add", a, b)) : fill(storage, length, 0);
}

function chainInLanes(storage: Storage, operands: Operands, shape: MatrixChainShape): MatrixChainResult<GpuArray> {
  const { matrices, emissions } = operands;
  const { batch: lane, steps, size } = shape;
  const logarithm = shape.log ? 1 : 0;
  const plan = planSweep(storage.limits, { lanes: lane, states: size, steps, slots: slotsOf(operands, size) });
  const load = (first: number, count: number): MatrixTile => {
    const axis = { outer: lane, size: steps, inner: emissions ? size : size * size };
    const own = slice(storage, emissions ?? matrices, axis, first, count);
    const part = { ...shape, steps: count };
    return emissions ? sharedTile(storage, matrices, own, part) : denseTile(storage, own, part);
  };
  const { last, reverse } = sweep(storage, plan, toLanes(storage, operands.start, lane), load, true);
  const end = toLanes(storage, operands.end, lane);
  const products = storage.launch({ lane, part: 2 }, { alpha: last, beta: end, size }, PRODUCT);
  return {
    value: storage.launch({ lane }, { products, logarithm, ...SPECIAL }, VALUE),
    gradient: (upstream) => {
      const seeds = storage.launch({ lane, part: 2 }, { upstream, products, logarithm }, SEED);
      const [first, tiles] = reverse(end, (tile, alphas, betas) => tile.gradient({ seeds, alphas, betas, logarithm }));
      const scaled = (vector: GpuArray, operand: GpuArray): GpuArray =>
        storage.launch({ lane, state: size }, { seeds, vector, operand, logarithm }, VECTOR_GRADIENT);
      const vectors = { start: scaled(first, operands.start), end: scaled(last, operands.end) };
      const stepped = concat(
        storage,
        tiles.map(({ slopes }) => slopes),
        lane,
      );
      if (!emissions) return { ...vectors, matrices: stepped };
      const shared = tiles.map((tile) => tile.shared as GpuArray);
      return { ...vectors, matrices: total(storage, shared, matrices.length), emissions: stepped };
    },
  };
}

/** With `emissions`, `matrices` is one matrix for all steps. */
export function matrixChain(
  storage: Storage,
  operands: Operands,
  shape: MatrixChainShape,
): MatrixChainResult<GpuArray> {
  const { matrices, emissions } = operands;
  const { batch, steps, size, log } = shape;
  if (size === 0) return { value: fill(storage, batch, log ? -Infinity : 0), gradient: () => operands };
  const share = (x: GpuArray, first: number, count: number): GpuArray =>
    storage.range(x, first * (x.length / batch), count * (x.length / batch));
  // Whole chains side by side need no copy of their matrices.
  const lanes = Math.max(1, Math.floor(tileCapacity(storage.limits) / ((steps + 1) * slotsOf(operands, size))));
  const groups = inRuns(batch, lanes, (first, count) => {
    const [start, stepped, end] = [operands.start, emissions ?? matrices, operands.end].map((x) =>
      share(x, first, count),
    );
    const own = emissions ? { start, matrices, end, emissions: stepped } : { start, matrices: stepped, end };
    return { first, count, ...chainInLanes(storage, own, { ...shape, batch: count }) };
  });
  return {
    value: storage.join(groups.map(({ value }) => value)),
    gradient: (upstream) =>
      storage.scope(() => {
        const parts = groups.map(({ first, count, gradient }) =>
          storage.scope(() => gradient(share(upstream, first, count))),
        );
        const all = (name: keyof Operands): GpuArray[] => parts.map((part) => part[name] as GpuArray);
        const vectors = { start: storage.join(all("start")), end: storage.join(all("end")) };
        if (!emissions) return { ...vectors, matrices: storage.join(all("matrices")) };
        const shared = total(storage, all("matrices"), matrices.length);
        return { ...vectors, matrices: shared, emissions: storage.join(all("emissions")) };
      }),
  };
}
