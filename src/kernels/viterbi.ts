/** The best path through a trellis. */
import type { FloatArray } from "../arrays.ts";
import { TempogradError } from "../errors.ts";
import { groupEdges, type Trellis } from "./trellis.ts";
import { ONE_THREAD } from "./wasm/host.ts";
import type { Machine } from "./wasm/machine.ts";
import { relaxation } from "./wasm/relaxation.ts";

/** Gives a step's log score for each column. Each call may reuse the array. */
export type Scores = (step: number) => Float64Array;

/** Viterbi keeps this many scores (32 MiB), and finds the others again from checkpoints. */
const KEPT_SCORES = 2 ** 22;
/** Steps × edges, about a minute's work. */
const MOST_WORK = 2 ** 35;

/** The best log score into each state from `low` on. */
interface Checkpoint {
  readonly low: number;
  readonly best: FloatArray;
}

/** The edge taken at each step of the best path to a final state, if there is one. The result is exact. */
export function viterbi(trellis: Trellis, steps: number, scoresAt: Scores): Int32Array | undefined {
  const { stateCount: n, edgeFrom } = trellis.graph;
  if (steps * edgeFrom.length > MOST_WORK) {
    const message = `${steps} steps × ${edgeFrom.length} edges is more than the ${MOST_WORK} that a path may span.`;
    throw new TempogradError("limit", `${message} Split the trajectory.`);
  }
  if (n === 0) return undefined;
  const { machine } = ONE_THREAD();
  machine.enter();
  try {
    return viterbiOn(trellis, machine, steps, scoresAt);
  } finally {
    machine.leave();
  }
}

/** Keeps the best score into each state at each step of a block, and finds the path's edges again from those. */
function viterbiOn(trellis: Trellis, machine: Machine, steps: number, scoresAt: Scores): Int32Array | undefined {
  const { stateCount: n, edgeFrom, final } = trellis.graph;
  const [first, toFinal, column] = [trellis.first, trellis.toFinal, trellis.column];
  const [from, logWeights] = [trellis.edges.map((edge) => edgeFrom[edge]), trellis.weights.map(Math.log)];
  const relax = relaxation(machine, { from, to: trellis.to, column, logWeights });
  const [firstInto, into] = groupEdges(trellis.to, n);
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
      relax(first[low], first[high], row, row + n, next, trellis.lowestTo[low], trellis.highestTo[high]);
      row = next;
      low = trellis.lowestTo[low];
      high = Math.max(low, trellis.highestTo[high]);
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
    if (end < steps) sweep(start, leadingTo(trellis, state, end - start, checkpoints[i]), true);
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
      path[t] = trellis.edges[chosen];
      state = from[chosen];
    }
  }
  return path;
}

/** The part of a checkpoint that can reach `state` in so many steps. */
function leadingTo(trellis: Trellis, state: number, steps: number, { low, best }: Checkpoint): Checkpoint {
  let [least, end] = [state, state + 1];
  for (let t = 0; t < steps; t++) {
    least = Math.min(least, trellis.lowestFrom[least]);
    end = Math.max(end, trellis.highestFrom[end]);
  }
  return { low: Math.max(low, least), best: best.subarray(Math.max(0, least - low), end - low) };
}
