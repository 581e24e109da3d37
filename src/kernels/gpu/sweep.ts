/**
 * The forward and backward sweeps of a chain, for trajectories side by side in *lanes*. αₜ and βₜ are the vectors at the
 * boundary before step t. Arrays hold wide numbers as [step, slot, lane], so neighbouring threads read neighbours.
 *
 * Steps are taken a tile at a time. A wide batch goes step by step, over lanes × states. A narrow one would leave the
 * device idle through thousands of steps, so it multiplies its matrices in pairs up a tree and passes vectors back down
 * (Blelloch's scan): more arithmetic, in 3 log₂(steps) launches.
 */
import type { Limits } from "./hardware.ts";
import { inRuns } from "./runner.ts";
import { type Direction, type Step, scan } from "./scan.ts";
import type { GpuArray, Storage } from "./storage.ts";
import { addProduct, declareWide, loadWide, returnCopy, returnWide, WIDE_WORK } from "./wide.ts";

export interface Lanes {
  readonly lanes: number;
  readonly states: number;
  readonly steps: number;
  /** The wide numbers that a sweep keeps for one lane and step; at least `states`. */
  readonly slots: number;
}

export interface SweepPlan extends Lanes {
  /** Whether there are enough steps for exponents to outgrow what f32 counts exactly. No one tile has so many. */
  readonly long: boolean;
  readonly tree: boolean;
  readonly tileSteps: number;
}

/** Consecutive steps of every lane. */
export interface Tile {
  /** [step, from × states + to, lane] */
  matrices(): GpuArray;
  step(direction: Direction): Step;
}

export interface Sweep<T> {
  /** α after the last step. */
  readonly last: GpuArray;
  /**
   * Shows `visit` each tile with α and β at its boundaries, which are one more than its steps. Gives the β before the
   * first step, and the results in step order.
   */
  reverse<R extends Record<string, GpuArray>>(
    end: GpuArray,
    visit: (tile: T, alphas: GpuArray, betas: GpuArray) => R,
  ): [GpuArray, R[]];
}

interface Pass {
  readonly last: GpuArray;
  reverse(end: GpuArray): { alphas: GpuArray; betas: GpuArray };
}

/** Bounds the textures alive at once in a tile that takes a launch a step. */
const MOST_LAUNCHED_STEPS = 342;
/** This many of the last tiles are kept for the backward sweep. Earlier ones are computed again. */
const KEPT_TILES = 2;
/** In loops: 32,768 steps, over which logits of ±1,000 move an exponent by under a tenth of its exact range. */
const LONG = 8;
/** A step within a launch costs about this many times less than a launch. */
const STEPS_PER_LAUNCH = 8;

/** The most wide numbers that a sweep keeps for a tile: half a page, so that both sweeps together take one. */
export function tileCapacity({ page }: Limits): number {
  return page / 4;
}

/** Sets `sum` to the product of the vectors `alpha` and `beta`, of `size` states, in this lane. */
export const DOT = `${declareWide("sum", "0")}
  for (let k = 0; k < size; k++) {
    ${loadWide("a", "alpha", "k * laneCount + lane")} ${loadWide("b", "beta", "k * laneCount + lane")}
    ${addProduct("a", "b")}
  }`;

const PAIR = `const left = 2 * node * fromCount;
  if (2 * node + 1 >= nodes) { ${returnCopy("level", "((left + from) * toCount + to) * laneCount + lane")} }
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
    ${returnCopy("vectors", "(parent * stateCount + state) * laneCount + lane")}
  }
  ${declareWide("sum", "0")}
  for (let k = 0; k < stateCount; k++) {
    ${loadWide("a", "vectors", "(parent * stateCount + k) * laneCount + lane")}
    const entry = k * termStride + state * stateStride;
    ${loadWide("b", "level", "(matrix * stateCount * stateCount + entry) * laneCount + lane")}
    ${addProduct("a", "b")}
  }
  ${returnWide("sum")}`;

/** How far apart a row-major matrix holds the terms of a state's sum, and the states. */
export function matrixStrides(direction: Direction, states: number): { termStride: number; stateStride: number } {
  return direction === "forward" ? { termStride: states, stateStride: 1 } : { termStride: 1, stateStride: states };
}

function stepByStep(storage: Storage, { lanes, states }: Lanes, tile: Tile, steps: number, start: GpuArray): Pass {
  const shape = { lanes, states, steps };
  const alphas = scan(storage, shape, "forward", tile.step("forward"), start);
  return {
    last: storage.range(alphas, steps * start.length, start.length),
    reverse: (end) => ({ alphas, betas: scan(storage, shape, "backward", tile.step("backward"), end) }),
  };
}

function byTree(storage: Storage, { lanes: lane, states }: Lanes, tile: Tile, steps: number, start: GpuArray): Pass {
  const options = { work: WIDE_WORK * states };
  const levels = [{ level: tile.matrices(), nodes: steps }];
  while (levels[0].nodes > 1) {
    const node = Math.ceil(levels[0].nodes / 2);
    const level = storage.launch({ node, from: states, to: states, lane, part: 2 }, levels[0], PAIR, options);
    levels.unshift({ level, nodes: node });
  }
  const [top, ...below] = levels;
  const cross = (
    direction: Direction,
    vectors: GpuArray,
    at: typeof top,
    shift: number,
    crossing: number,
  ): GpuArray => {
    const values = { vectors, ...at, shift, crossing, ...matrixStrides(direction, states) };
    return storage.launch({ node: at.nodes, state: states, lane, part: 2 }, values, CROSS, options);
  };
  const last = cross("forward", start, top, 0, 0);
  return {
    last,
    reverse: (end) => {
      // A right child's α crosses its left sibling, and a left child's β its right one.
      const before = below.reduce((vectors, at) => cross("forward", vectors, at, -1, 1), start);
      const after = below.reduce((vectors, at) => cross("backward", vectors, at, 1, 0), end);
      return { alphas: storage.join([before, last]), betas: storage.join([cross("backward", end, top, 0, 0), after]) };
    },
  };
}

/** `mostTreeStates` is for callers that cannot make the whole matrices of more. */
export function planSweep(limits: Limits, shape: Lanes, mostTreeStates = Infinity): SweepPlan {
  const { loop, launchCost, inPlace } = limits;
  const { lanes, states, steps, slots } = shape;
  const stepsThatFit = (width: number): number =>
    Math.max(1, Math.min(LONG * loop, Math.floor(tileCapacity(limits) / (lanes * width)) - 1));
  const treeSteps = stepsThatFit(Math.max(slots, states * states));
  const stepsPerLaunch = inPlace ? STEPS_PER_LAUNCH : 1;
  const longest = Math.min(steps, treeSteps);
  const treeLaunches = inPlace ? 3 * Math.log2(longest) : 3;
  const tree =
    lanes * states ** 3 <= launchCost / stepsPerLaunch &&
    states <= mostTreeStates &&
    longest > Math.max(3, stepsPerLaunch * treeLaunches);
  const tileSteps = tree ? treeSteps : Math.min(stepsThatFit(slots), inPlace ? Infinity : MOST_LAUNCHED_STEPS);
  return { lanes, states, steps, slots, long: steps > LONG * loop, tree, tileSteps };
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
  const { steps, tree, tileSteps } = plan;
  // A vector is a range of its tile's array, all of which it would keep alive.
  const detach = (vector: GpuArray): GpuArray => (steps > tileSteps ? storage.interleave([vector], 1) : vector);
  let last = start;
  const tiles = inRuns(steps, tileSteps, (first, count): (() => [T, Pass]) => {
    const alpha = last;
    const run = (): [T, Pass] => {
      const tile = load(first, count);
      return [tile, (tree ? byTree : stepByStep)(storage, plan, tile, count, alpha)];
    };
    const kept = reversible && steps - first <= KEPT_TILES * tileSteps ? run() : undefined;
    last = handOn(kept ? kept[1].last : storage.scope(() => detach(run()[1].last)), "forward");
    return () => kept ?? run();
  });
  return {
    last,
    reverse: <R extends object>(end: GpuArray, visit: (tile: T, alphas: GpuArray, betas: GpuArray) => R) => {
      let beta = end;
      const results = tiles.toReversed().map((recall) => {
        let result!: R;
        const [first] = storage.scope(() => {
          const [tile, pass] = recall();
          const { alphas, betas } = pass.reverse(beta);
          result = visit(tile, alphas, betas);
          return [detach(storage.range(betas, 0, end.length)), ...Object.values(result)];
        });
        beta = handOn(first, "backward");
        return result;
      });
      return [beta, results.reverse()] as [GpuArray, R[]];
    },
  };
}
