/**
 * Dynamic programs over a weighted graph that takes one edge at each step: the best path (Viterbi) and the posterior
 * of each step (forward-backward). Both visit only a band of consecutive states, so a long graph that runs mostly one
 * way costs far less than steps × states.
 */
import type { FloatArray } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import type { ChainGraph } from "./program.ts";
import { ONE_THREAD } from "./wasm/host.ts";
import type { Machine } from "./wasm/machine.ts";
import { relaxation } from "./wasm/relaxation.ts";

/** State 0 is the start. An edge's guard is the column of a step's scores that it reads. Edges may be in any order. */
export type Graph = Pick<ChainGraph, "stateCount" | "edgeFrom" | "edgeTo" | "edgeGuard" | "edgeWeight" | "final">;

/** Gives a step's log score for each column. Each call may reuse the array. */
export type Scores = (step: number) => Float64Array;

/** Viterbi keeps this many scores (32 MiB), and finds the others again from checkpoints. */
const KEPT_SCORES = 2 ** 22;
/** Steps × edges, about a minute's work. */
const MOST_WORK = 2 ** 35;
/** The forward sweep drops states this far below the best, and keeps about this many (128 MiB) over all steps. */
const BEAM = 1e-80;
const KEPT_STATES = 2 ** 24;
const NARROWEST_BAND = 64;
/** The backward sweep drops states whose posterior is below this. */
const NEGLIGIBLE = 1e-12;

export class Trellis {
  readonly graph: Graph;
  /** The edges that leave state s are `#edges[#first[s]]` up to `#edges[#first[s + 1]]`. */
  readonly #first: Int32Array;
  readonly #edges: Int32Array;
  readonly #to: Int32Array;
  readonly #column: Int32Array;
  readonly #weights: Float64Array;
  #logWeights?: Float64Array;
  /** The fewest steps from each state to a final one. */
  readonly #toFinal: Int32Array;
  /** Edges from the states [low, high) lead into [#lowestTo[low], #highestTo[high]), and likewise backwards. */
  readonly #lowestTo: Int32Array;
  readonly #highestTo: Int32Array;
  readonly #lowestFrom: Int32Array;
  readonly #highestFrom: Int32Array;

  constructor(graph: Graph) {
    const { stateCount: n, edgeFrom, edgeTo, edgeGuard, edgeWeight, final } = graph;
    this.graph = graph;
    [this.#first, this.#edges] = groupEdges(edgeFrom, n);
    [this.#to, this.#column, this.#weights] = [edgeTo.slice(), edgeGuard.slice(), edgeWeight.slice()];
    for (let k = 0; k < edgeTo.length; k++) {
      this.#to[k] = edgeTo[this.#edges[k]];
      this.#column[k] = edgeGuard[this.#edges[k]];
      this.#weights[k] = edgeWeight[this.#edges[k]];
    }
    this.#lowestTo = lowestReached(edgeFrom, edgeTo, n);
    this.#lowestFrom = lowestReached(edgeTo, edgeFrom, n);
    this.#highestTo = highestReached(edgeFrom, edgeTo, n);
    this.#highestFrom = highestReached(edgeTo, edgeFrom, n);

    const [firstInto, into] = groupEdges(edgeTo, n);
    const toFinal = Int32Array.from(final, (isFinal) => (isFinal ? 0 : 2 ** 30));
    const queue = [...final.keys()].filter((state) => final[state]);
    for (const state of queue) {
      for (let k = firstInto[state]; k < firstInto[state + 1]; k++) {
        const from = edgeFrom[into[k]];
        if (toFinal[from] <= toFinal[state] + 1) continue;
        toFinal[from] = toFinal[state] + 1;
        queue.push(from);
      }
    }
    this.#toFinal = toFinal;
  }

  /** The edge taken at each step of the best path to a final state, if there is one. The result is exact. */
  viterbi(steps: number, scoresAt: Scores): Int32Array | undefined {
    const { stateCount: n, edgeFrom } = this.graph;
    if (steps * edgeFrom.length > MOST_WORK) {
      const message = `${steps} steps × ${edgeFrom.length} edges is more than the ${MOST_WORK} that a path may span.`;
      throw new TempogradError("limit", `${message} Split the trajectory.`);
    }
    if (n === 0) return undefined;
    const { machine } = ONE_THREAD();
    machine.enter();
    try {
      return this.#viterbiOn(machine, steps, scoresAt);
    } finally {
      machine.leave();
    }
  }

  /** Keeps the best score into each state at each step of a block, and finds the path's edges again from those. */
  #viterbiOn(machine: Machine, steps: number, scoresAt: Scores): Int32Array | undefined {
    const { stateCount: n, edgeFrom, final } = this.graph;
    const [first, toFinal, column] = [this.#first, this.#toFinal, this.#column];
    const [from, logWeights] = [this.#edges.map((edge) => edgeFrom[edge]), this.#weights.map(Math.log)];
    const relax = relaxation(machine, { from, to: this.#to, column, logWeights });
    const [firstInto, into] = groupEdges(this.#to, n);
    const width = 1 + column.reduce((most, one) => Math.max(most, one), 0);
    const size = n + width;
    const block = Math.max(1, Math.min(steps, Math.ceil(Math.max(KEPT_SCORES / size, Math.sqrt(steps)))));
    // A row of the tape has the states before a step, and then that step's scores.
    const tape = machine.heap.allocate(8 * (block + 1) * size) / 8;
    const numbers = (): FloatArray => machine.heap.numbers.f64;
    const [lows, highs] = [new Int32Array(block + 1), new Int32Array(block + 1)];

    /** Gives the states after a block. Unless it `keeps` them, two rows take turns, and stay in cache. */
    const sweep = (start: number, { low, best }: Checkpoint, keeps: boolean): Checkpoint => {
      let [row, high] = [tape, low + best.length];
      numbers().set(best, row + low);
      for (let t = start; t < Math.min(steps, start + block); t++) {
        while (low < high && toFinal[low] > steps - t) low++;
        lows[t - start] = low;
        highs[t - start] = high;
        const scores = scoresAt(t);
        const memory = numbers();
        for (let k = 0; k < width; k++) memory[row + n + k] = scores[k];
        const next = keeps || row === tape ? row + size : tape;
        relax(first[low], first[high], row, row + n, next, this.#lowestTo[low], this.#highestTo[high]);
        row = next;
        low = this.#lowestTo[low];
        high = Math.max(low, this.#highestTo[high]);
      }
      return { low, best: numbers().slice(row + low, row + high) };
    };
    const checkpoints: Checkpoint[] = [{ low: 0, best: Float64Array.of(0) }];
    for (let start = 0; start < steps; start += block)
      checkpoints.push(sweep(start, checkpoints[start / block], start + block >= steps));

    const { low, best } = checkpoints.pop() as Checkpoint;
    let state = -1;
    for (let i = 0; i < best.length; i++)
      if (final[low + i] && best[i] > (state < 0 ? -Infinity : best[state - low])) state = low + i;
    if (state < 0) return undefined;
    const path = new Int32Array(steps);
    for (let i = checkpoints.length - 1; i >= 0; i--) {
      const [start, end] = [i * block, Math.min(steps, (i + 1) * block)];
      if (end < steps) sweep(start, this.#leadingTo(state, end - start, checkpoints[i]), true);
      const memory = numbers();
      for (let t = end - 1; t >= start; t--) {
        const row = tape + (t - start) * size;
        let [most, chosen] = [-Infinity, 0];
        for (let j = firstInto[state]; j < firstInto[state + 1]; j++) {
          const k = into[j];
          if (from[k] < lows[t - start] || from[k] >= highs[t - start]) continue;
          const score = memory[row + from[k]] + logWeights[k] + memory[row + n + column[k]];
          if (score > most) {
            most = score;
            chosen = k;
          }
        }
        path[t] = this.#edges[chosen];
        state = from[chosen];
      }
    }
    return path;
  }

  /** The part of a checkpoint that can reach `state` in so many steps. */
  #leadingTo(state: number, steps: number, { low, best }: Checkpoint): Checkpoint {
    let [least, end] = [state, state + 1];
    for (let t = 0; t < steps; t++) {
      least = Math.min(least, this.#lowestFrom[least]);
      end = Math.max(end, this.#highestFrom[end]);
    }
    return { low: Math.max(low, least), best: best.subarray(Math.max(0, least - low), end - low) };
  }

  /**
   * One step of Viterbi, for a path whose end is not in sight. From the log score of the best path into each state,
   * it gives those of the `next` step, and the last of the `edges` of each.
   */
  extend(best: Float64Array, next: Float64Array, scores: Float64Array, edges: Int32Array): void {
    this.#logWeights ??= this.#weights.map(Math.log);
    const logWeights = this.#logWeights;
    const first = this.#first;
    const to = this.#to;
    const column = this.#column;
    next.fill(-Infinity);
    for (let state = 0; state < best.length; state++) {
      const here = best[state];
      for (let k = first[state], end = first[state + 1]; k < end; k++) {
        const score = here + logWeights[k] + scores[column[k]];
        if (score > next[to[k]]) {
          next[to[k]] = score;
          edges[to[k]] = k;
        }
      }
    }
    for (let state = 0; state < edges.length; state++) edges[state] = this.#edges[edges[state]];
  }

  /**
   * The log of the total weight of the paths to a final state, given `likelihoods` [steps, width]. `posteriors`, of the
   * same shape, gets the probability of each column at each step. Paths outside the beam are left out, so this is a
   * lower bound, and −∞ if none is left.
   */
  forwardBackward(likelihoods: Float32Array, width: number, posteriors?: Float32Array): number {
    const { stateCount: n, final } = this.graph;
    const steps = likelihoods.length / width;
    const widest = Math.min(n, Math.max(NARROWEST_BAND, Math.floor(KEPT_STATES / steps), this.#highestTo[1]));
    const kept = scratch(posteriors ? (steps + 1) * widest : widest);
    const [lows, highs] = [new Int32Array(steps + 1), new Int32Array(steps + 1)];
    const row = new Float64Array(width);
    const band = { low: 0, high: 1 };
    let [values, others] = [new Float64Array(n), new Float64Array(n)];
    let logTotal = 0;
    kept[0] = 1;
    highs[0] = 1;
    for (let t = 0, at = 0; t < steps; t++) {
      for (let k = 0; k < width; k++) row[k] = likelihoods[t * width + k];
      const total = this.#advance(kept, at - band.low, band, row, values, steps - t);
      if (!(total > 0)) return -Infinity;
      if (posteriors) at += widest;
      keepBand(values, band, total, widest, kept, at);
      lows[t + 1] = band.low;
      highs[t + 1] = band.high;
      logTotal += Math.log(total);
    }
    if (!posteriors) return logTotal;

    const shares = new Float64Array(width);
    for (let state = band.low; state < band.high; state++) values[state] = final[state];
    for (let t = steps - 1; t >= 0; t--) {
      const { low, high } = band;
      band.low = Math.max(lows[t], this.#lowestFrom[low]);
      band.high = Math.min(highs[t], this.#highestFrom[high]);
      for (let k = 0; k < width; k++) row[k] = likelihoods[t * width + k];
      const scale = 1 / this.#retreat(kept, t * widest - lows[t], band, row, values, others, shares);
      for (let k = 0; k < width; k++) {
        posteriors[t * width + k] = shares[k] * scale;
        shares[k] = 0;
      }
      for (let state = low; state < high; state++) values[state] = 0;
      const spare = values;
      values = others;
      others = spare;
    }
    return logTotal;
  }

  /** One step forward from the band, whose state s is `kept[at + s]`, into `next`. It moves the band, and gives its sum. */
  #advance(kept: Float64Array, at: number, band: Band, row: Float64Array, next: Float64Array, left: number): number {
    const first = this.#first;
    const to = this.#to;
    const column = this.#column;
    const weights = this.#weights;
    const toFinal = this.#toFinal;
    for (let state = band.low, high = band.high; state < high; state++) {
      const here = kept[at + state];
      if (here === 0) continue;
      for (let k = first[state], end = first[state + 1]; k < end; k++)
        next[to[k]] += here * weights[k] * row[column[k]];
    }
    band.low = this.#lowestTo[band.low];
    band.high = this.#highestTo[band.high];
    let total = 0;
    for (let state = band.low, high = band.high; state < high; state++) {
      if (toFinal[state] >= left) next[state] = 0;
      else total += next[state];
    }
    return total;
  }

  /** One step backward from `after` into `before`. It adds to each column's share, narrows the band, and gives the shares' sum. */
  #retreat(
    kept: Float64Array,
    at: number,
    band: Band,
    row: Float64Array,
    after: Float64Array,
    before: Float64Array,
    shares: Float64Array,
  ): number {
    const first = this.#first;
    const to = this.#to;
    const column = this.#column;
    const weights = this.#weights;
    const { low, high } = band;
    let total = 0;
    for (let state = low; state < high; state++) {
      const here = kept[at + state];
      if (here === 0) continue;
      let onward = 0;
      for (let k = first[state], end = first[state + 1]; k < end; k++) {
        const weight = weights[k] * row[column[k]] * after[to[k]];
        onward += weight;
        shares[column[k]] += here * weight;
      }
      before[state] = onward;
      total += here * onward;
    }
    band.low = high;
    for (let state = low; state < high; state++) {
      const onward = before[state] / total;
      const matters = kept[at + state] * onward > NEGLIGIBLE;
      before[state] = matters ? onward : 0;
      if (!matters) continue;
      band.low = Math.min(band.low, state);
      band.high = state + 1;
    }
    return total;
  }
}

/** The best log score into each state from `low` on. */
interface Checkpoint {
  readonly low: number;
  readonly best: FloatArray;
}

/** The states [low, high). */
interface Band {
  low: number;
  high: number;
}

/** Narrows the band to the beam, moves its `values` over their `total` to `kept`, and leaves zeros behind. */
function keepBand(
  values: Float64Array,
  band: Band,
  total: number,
  widest: number,
  kept: Float64Array,
  at: number,
): void {
  let { low, high } = band;
  const least = BEAM * total;
  while (values[low] <= least) values[low++] = 0;
  while (values[high - 1] <= least) values[--high] = 0;
  while (high - low > widest) values[values[low] < values[high - 1] ? low++ : --high] = 0;
  const scale = 1 / total;
  for (let state = low; state < high; state++) {
    kept[at + state - low] = values[state] > least ? values[state] * scale : 0;
    values[state] = 0;
  }
  band.low = low;
  band.high = high;
}

/** Sorts the edges by one of their ends, and gives where each state's edges begin. */
function groupEdges(ends: Int32Array, stateCount: number): [first: Int32Array, edges: Int32Array] {
  const first = new Int32Array(stateCount + 1);
  for (const state of ends) first[state + 1]++;
  for (let state = 0; state < stateCount; state++) first[state + 1] += first[state];
  const [edges, filled] = [new Int32Array(ends.length), first.slice()];
  for (let edge = 0; edge < ends.length; edge++) edges[filled[ends[edge]]++] = edge;
  return [first, edges];
}

/** For each state, the lowest target of the edges whose source is that state or a later one. */
function lowestReached(sources: Int32Array, targets: Int32Array, stateCount: number): Int32Array {
  const lowest = new Int32Array(stateCount + 1).fill(stateCount);
  for (let e = 0; e < sources.length; e++) lowest[sources[e]] = Math.min(lowest[sources[e]], targets[e]);
  for (let state = stateCount - 1; state >= 0; state--) lowest[state] = Math.min(lowest[state], lowest[state + 1]);
  return lowest;
}

/** For each state, one more than the highest target of the edges whose source is an earlier state. */
function highestReached(sources: Int32Array, targets: Int32Array, stateCount: number): Int32Array {
  const highest = new Int32Array(stateCount + 1);
  for (let e = 0; e < sources.length; e++) highest[sources[e] + 1] = Math.max(highest[sources[e] + 1], targets[e] + 1);
  for (let state = 1; state <= stateCount; state++) highest[state] = Math.max(highest[state], highest[state - 1]);
  return highest;
}

let spareRoom: WeakRef<Float64Array> | undefined;

/** Room that successive sweeps share, and that the garbage collector may take back between them. */
function scratch(length: number): Float64Array {
  let room = spareRoom?.deref();
  if (!room || room.length < length) {
    room = new Float64Array(length);
    spareRoom = new WeakRef(room);
  }
  return room;
}
