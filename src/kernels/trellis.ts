/**
 * A weighted graph that takes one edge at each step, laid out for `viterbi` and `forwardBackward`. Both visit only a
 * band of consecutive states, so a long graph that runs mostly one way costs far less than steps × states.
 */
import type { ChainGraph } from "./program.ts";

/** State 0 is the start. An edge's guard is the column of a step's scores that it reads. Edges may be in any order. */
export type Graph = Pick<ChainGraph, "stateCount" | "edgeFrom" | "edgeTo" | "edgeGuard" | "edgeWeight" | "final">;

export class Trellis {
  readonly graph: Graph;
  /** The edges that leave state s are `edges[first[s]]` up to `edges[first[s + 1]]`. */
  readonly first: Int32Array;
  readonly edges: Int32Array;
  readonly to: Int32Array;
  readonly column: Int32Array;
  readonly weights: Float64Array;
  #logWeights?: Float64Array;
  /** The fewest steps from each state to a final one. */
  readonly toFinal: Int32Array;
  /** Edges from the states [low, high) lead into [lowestTo[low], highestTo[high]), and likewise backwards. */
  readonly lowestTo: Int32Array;
  readonly highestTo: Int32Array;
  readonly lowestFrom: Int32Array;
  readonly highestFrom: Int32Array;

  constructor(graph: Graph) {
    const { stateCount: n, edgeFrom, edgeTo, edgeGuard, edgeWeight, final } = graph;
    this.graph = graph;
    [this.first, this.edges] = groupEdges(edgeFrom, n);
    [this.to, this.column, this.weights] = [edgeTo.slice(), edgeGuard.slice(), edgeWeight.slice()];
    for (let k = 0; k < edgeTo.length; k++) {
      this.to[k] = edgeTo[this.edges[k]];
      this.column[k] = edgeGuard[this.edges[k]];
      this.weights[k] = edgeWeight[this.edges[k]];
    }
    this.lowestTo = lowestReached(edgeFrom, edgeTo, n);
    this.lowestFrom = lowestReached(edgeTo, edgeFrom, n);
    this.highestTo = highestReached(edgeFrom, edgeTo, n);
    this.highestFrom = highestReached(edgeTo, edgeFrom, n);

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
    this.toFinal = toFinal;
  }

  /**
   * One step of Viterbi, for a path whose end is not in sight. From the log score of the best path into each state,
   * it gives those of the `next` step, and the last of the `edges` of each.
   */
  extend(best: Float64Array, next: Float64Array, scores: Float64Array, edges: Int32Array): void {
    this.#logWeights ??= this.weights.map(Math.log);
    const logWeights = this.#logWeights;
    const first = this.first;
    const to = this.to;
    const column = this.column;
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
    for (let state = 0; state < edges.length; state++) edges[state] = this.edges[edges[state]];
  }
}

/** Sorts the edges by one of their ends, and gives where each state's edges begin. */
export function groupEdges(ends: Int32Array, stateCount: number): [first: Int32Array, edges: Int32Array] {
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
