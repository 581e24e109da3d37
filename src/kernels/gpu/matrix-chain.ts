/** start × ∏ matrices × end, in wide numbers, so that only the result itself can overflow or underflow. */
import type { MatrixChainOperands, MatrixChainResult, MatrixChainShape } from "../backend.ts";
import { SPECIAL } from "./elementwise.ts";
import { concat, fill, slice } from "./layout.ts";
import { type GpuArray, inRuns, type Storage } from "./storage.ts";
import { denseTile, planSweep, sweep, type Tile } from "./sweep.ts";
import { addProduct, declareWide, loadWide, rescale, returnLog, returnWide } from "./wide.ts";

type Operands = MatrixChainOperands<GpuArray>;

const TO_LANES = `${declareWide("value", "x[lane * entryCount + entry]")} ${returnWide("value")}`;

const DOT = `${declareWide("sum", "0")}
  for (let k = 0; k < size; k++) {
    ${loadWide("a", "alpha", "k * laneCount + lane")} ${loadWide("b", "beta", "k * laneCount + lane")}
    ${addProduct("a", "b")}
  }
  ${returnWide("sum")}`;

const VALUE = `${loadWide("product", "products", "lane")}
  if (logarithm > 0) { ${returnLog("product")} }
  return narrow(product, productExponent);`;

/** upstream, or for the logarithm upstream / product. */
const SEED = `${declareWide("seed", "upstream[lane]")}
  if (logarithm > 0) {
    ${loadWide("product", "products", "lane")}
    if (product === 0) { return 0; }
    ${rescale("seed")}
    seed /= product; seedExponent -= productExponent;
  }
  ${returnWide("seed")}`;

const VECTOR_GRADIENT = `${loadWide("seed", "seeds", "lane")} ${loadWide("a", "vector", "state * laneCount + lane")}
  return narrow(seed * a, seedExponent + aExponent);`;

const MATRIX_GRADIENT = `${loadWide("seed", "seeds", "lane")}
  ${loadWide("a", "alphas", "(step * fromCount + from) * laneCount + lane")}
  ${loadWide("b", "betas", "(step * toCount + to) * laneCount + lane")}
  return narrow(seed * a * b, seedExponent + aExponent + bExponent);`;

/** For as many chains as one step of them all fits a page. */
function chainInLanes(storage: Storage, operands: Operands, shape: MatrixChainShape): MatrixChainResult<GpuArray> {
  const { batch: lane, steps, size } = shape;
  const logarithm = shape.log ? 1 : 0;
  const toLanes = (x: GpuArray): GpuArray => storage.launch({ entry: x.length / lane, lane, part: 2 }, { x }, TO_LANES);
  const plan = planSweep(storage.limits, { lanes: lane, states: size, steps, slots: size * size });
  const alongSteps = { outer: lane, size: steps, inner: size * size };
  const load = (first: number, count: number): Tile =>
    denseTile(
      storage,
      plan,
      storage.scope(() => toLanes(slice(storage, operands.matrices, alongSteps, first, count))),
    );
  const { last, reverse } = sweep(storage, plan, toLanes(operands.start), load, true);
  const end = toLanes(operands.end);
  const products = storage.launch({ lane, part: 2 }, { alpha: last, beta: end, size }, DOT);
  return {
    value: storage.launch({ lane }, { products, logarithm, ...SPECIAL }, VALUE),
    gradient: (upstream) => {
      const seeds = storage.launch({ lane, part: 2 }, { upstream, products, logarithm }, SEED);
      const [first, tiles] = reverse(end, (_, alphas, betas) => {
        const step = alphas.length / last.length;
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
  const { batch, size, log } = shape;
  if (size === 0) return { value: fill(storage, batch, log ? -Infinity : 0), gradient: () => operands };
  const share = (x: GpuArray, first: number, count: number): GpuArray =>
    storage.range(x, first * (x.length / batch), count * (x.length / batch));
  const groups = inRuns(batch, Math.max(1, Math.floor(storage.limits.page / (2 * size * size))), (first, count) => {
    const [start, matrices, end] = [operands.start, operands.matrices, operands.end].map((x) => share(x, first, count));
    return { first, count, ...chainInLanes(storage, { start, matrices, end }, { ...shape, batch: count }) };
  });
  return {
    value: storage.join(groups.map(({ value }) => value)),
    gradient: (upstream) =>
      storage.scope(() => {
        const parts = groups.map(({ first, count, gradient }) => gradient(share(upstream, first, count)));
        const whole = (name: keyof Operands): GpuArray => storage.join(parts.map((part) => part[name]));
        return { start: whole("start"), matrices: whole("matrices"), end: whole("end") };
      }),
  };
}
