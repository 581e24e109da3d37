/**
 * The forward and backward sweeps of a chain, for trajectories side by side in *lanes*. αₜ is the vector before step t
 * and βₜ the vector after it. Arrays hold wide numbers as [step, slot, lane], so neighbouring threads read neighbours.
 *
 * Steps are taken a tile at a time, as many as fit a page. A wide batch takes a launch a step, over lanes × states. A
 * narrow one would leave the device idle between thousands of launches, so it multiplies its matrices in pairs up a
 * tree and passes vectors back down (Blelloch's scan): more arithmetic, in 3 log₂(steps) launches.
 */
import type { Limits } from "./hardware.ts";
import { type GpuArray, inRuns, type Storage } from "./storage.ts";
import { addProduct, declareWide, loadWide, returnWide } from "./wide.ts";

export interface Lanes {
  readonly lanes: number;
  readonly states: number;
  readonly steps: number;
  /** The most wide numbers that any of a tile's arrays has for one lane and step; at least `states`. */
  readonly slots: number;
}

export interface SweepPlan extends Lanes {
  /** Whether there are enough steps for exponents to outgrow what f32 counts exactly. No one tile has so many. */
  readonly long: boolean;
  readonly tree: boolean;
  readonly tileSteps: number;
  readonly keptSteps: number;
}

/** Consecutive steps of every lane. `step` counts from the tile's first. */
export interface Tile {
  /** [step, from × states + to, lane] */
  matrices(): GpuArray;
  forward(alpha: GpuArray, step: number): GpuArray;
  backward(beta: GpuArray, step: number): GpuArray;
}

export interface Sweep<T> {
  /** α after the last step. */
  readonly last: GpuArray;
  /** Shows `visit` each tile with its α and β. Gives the β before the first step, and the results in step order. */
  reverse<R>(end: GpuArray, visit: (tile: T, alphas: GpuArray, betas: GpuArray) => R): [GpuArray, R[]];
}

interface Pass {
  readonly last: GpuArray;
  reverse(end: GpuArray): { alphas: GpuArray; betas: GpuArray; first: GpuArray };
}

/** Bounds the textures alive at once in a tile that takes a launch a step. */
const MOST_LAUNCHED_STEPS = 343;
/** The last tiles are kept for the backward sweep up to this many pages. Earlier ones are computed again. */
const KEPT_PAGES = 2;
/** In loops: 32,768 steps, over which logits of ±1,000 move an exponent by under a tenth of its exact range. */
const LONG = 8;

const PAIR = `const left = 2 * node * fromCount;
  if (2 * node + 1 >= nodes) { return level[2 * (((left + from) * toCount + to) * laneCount + lane) + part]; }
  ${declareWide("sum", "0")}
  for (let k = 0; k < toCount; k++) {
    ${loadWide("a", "level", "((left + from) * toCount + k) * laneCount + lane")}
    ${loadWide("b", "level", "((left + fromCount + k) * toCount + to) * laneCount + lane")}
    ${addProduct("a", "b")}
  }
  ${returnWide("sum")}`;

/** Vector `node` is half as far along in `vectors`. It crosses the matrix `node + shift`, or else is copied. */
const CROSS = `const parent = quotient(node, 2);
  const matrix = node + shift;
  if (node - 2 * parent !== crossing || matrix >= nodes) {
    return vectors[2 * ((parent * stateCount + state) * laneCount + lane) + part];
  }
  ${declareWide("sum", "0")}
  for (let k = 0; k < stateCount; k++) {
    ${loadWide("a", "vectors", "(parent * stateCount + k) * laneCount + lane")}
    const entry = k * termStride + state * stateStride;
    ${loadWide("b", "level", "(matrix * stateCount * stateCount + entry) * laneCount + lane")}
    ${addProduct("a", "b")}
  }
  ${returnWide("sum")}`;

export type Direction = "forward" | "backward";

function cross(
  storage: Storage,
  { lanes, states }: Lanes,
  direction: Direction,
  outputs: number,
  values: { vectors: GpuArray; level: GpuArray; shift: number; crossing: number },
): GpuArray {
  const [termStride, stateStride] = direction === "forward" ? [states, 1] : [1, states];
  const nodes = values.level.length / (2 * states * states * lanes);
  const extents = { node: outputs, state: states, lane: lanes, part: 2 };
  return storage.launch(extents, { ...values, nodes, termStride, stateStride }, CROSS);
}

/** A tile of matrices that are given whole. */
export function denseTile(storage: Storage, shape: Lanes, level: GpuArray): Tile {
  const step =
    (direction: Direction): Tile[Direction] =>
    (vectors, shift) =>
      cross(storage, shape, direction, 1, { vectors, level, shift, crossing: 0 });
  return { matrices: () => level, forward: step("forward"), backward: step("backward") };
}

function stepByStep(storage: Storage, tile: Tile, steps: number, start: GpuArray): Pass {
  const alphas = [start];
  for (let step = 0; step < steps; step++) alphas.push(tile.forward(alphas[step], step));
  return {
    last: alphas[steps],
    reverse: (end) => {
      const betas = [end];
      for (let step = steps - 1; step >= 0; step--) betas.unshift(tile.backward(betas[0], step));
      return { alphas: storage.join(alphas.slice(0, steps)), betas: storage.join(betas.slice(1)), first: betas[0] };
    },
  };
}

function byTree(storage: Storage, shape: Lanes, tile: Tile, steps: number, start: GpuArray): Pass {
  const { lanes, states } = shape;
  const levels = [{ level: tile.matrices(), nodes: steps }];
  while (levels[0].nodes > 1) {
    const node = Math.ceil(levels[0].nodes / 2);
    const level = storage.launch({ node, from: states, to: states, lane: lanes, part: 2 }, levels[0], PAIR);
    levels.unshift({ level, nodes: node });
  }
  const [top, ...below] = levels;
  const whole = denseTile(storage, shape, top.level);
  // A right child's α crosses its left sibling, and a left child's β its right one.
  const descend = (direction: Direction, root: GpuArray, shift: number, crossing: number): GpuArray =>
    below.reduce(
      (vectors, { level, nodes }) => cross(storage, shape, direction, nodes, { vectors, level, shift, crossing }),
      root,
    );
  return {
    last: whole.forward(start, 0),
    reverse: (end) => ({
      alphas: descend("forward", start, -1, 1),
      betas: descend("backward", end, 1, 0),
      first: whole.backward(end, 0),
    }),
  };
}

/** `mostTreeStates` is for callers that cannot make the whole matrices of more. */
export function planSweep({ page, loop, launchCost }: Limits, shape: Lanes, mostTreeStates = Infinity): SweepPlan {
  const { lanes, states, steps, slots } = shape;
  const stepsThatFit = (width: number): number => Math.max(1, Math.floor(page / (2 * lanes * width)));
  const long = steps > LONG * loop;
  const treeSteps = stepsThatFit(Math.max(slots, states * states));
  if (lanes * states ** 3 <= launchCost && states <= mostTreeStates && Math.min(steps, treeSteps) > 3) {
    return {
      ...shape,
      long,
      tree: true,
      tileSteps: Math.min(LONG * loop, treeSteps),
      keptSteps: KEPT_PAGES * treeSteps,
    };
  }
  const tileSteps = Math.min(MOST_LAUNCHED_STEPS, LONG * loop, stepsThatFit(slots));
  return { ...shape, long, tree: false, tileSteps, keptSteps: KEPT_PAGES * stepsThatFit(slots) };
}

/**
 * `load` makes the tile of `count` steps from `first`, perhaps twice. Without `reversible`, nothing is kept. `handOn`
 * may scale each vector as it leaves a tile.
 */
export function sweep<T extends Tile>(
  storage: Storage,
  plan: SweepPlan,
  start: GpuArray,
  load: (first: number, count: number) => T,
  reversible: boolean,
  handOn: (vector: GpuArray, direction: Direction) => GpuArray = (vector) => vector,
): Sweep<T> {
  const { steps, tree, tileSteps, keptSteps } = plan;
  let last = start;
  const tiles = inRuns(steps, tileSteps, (first, count): (() => [T, Pass]) => {
    const alpha = last;
    const run = (): [T, Pass] => {
      const tile = load(first, count);
      return [tile, tree ? byTree(storage, plan, tile, count, alpha) : stepByStep(storage, tile, count, alpha)];
    };
    const kept = reversible && steps - first <= keptSteps ? run() : undefined;
    last = handOn(kept ? kept[1].last : storage.scope(() => run()[1].last), "forward");
    return () => kept ?? run();
  });
  return {
    last,
    reverse: (end, visit) => {
      let beta = end;
      const results = tiles.toReversed().map((recall) => {
        const [first, result] = storage.scope(() => {
          const [tile, pass] = recall();
          const { alphas, betas, first } = pass.reverse(beta);
          return [first, visit(tile, alphas, betas)] as const;
        });
        beta = handOn(first, "backward");
        return result;
      });
      return [beta, results.reverse()];
    },
  };
}
