import type { ChainGraph } from "../kernels/program.ts";

/** The lengths of the trajectories that can meet a claim: those of the paths from its start to a final state. */
class Lengths {
  readonly #final: Uint8Array;
  readonly #successors: Set<number>[];
  /** Whether each length so far is possible, from 0. */
  readonly #possible = [false];
  /** The states that the longest length so far reaches, and whether longer ones all reach the same. */
  #reached: Set<number>;
  #settled = false;
  /** Every length from this one on is possible, by waiting in a final state. It spares a long claim quadratic time. */
  readonly #enough: number;

  constructor({ stateCount, edgeFrom, edgeTo, final }: ChainGraph) {
    this.#final = final;
    this.#successors = Array.from({ length: stateCount }, () => new Set());
    for (let edge = 0; edge < edgeFrom.length; edge++) this.#successors[edgeFrom[edge]].add(edgeTo[edge]);
    this.#reached = new Set(stateCount > 0 ? [0] : []);
    const distances = new Map([...this.#reached].map((state) => [state, 0]));
    for (const [state, distance] of distances)
      for (const next of this.#successors[state]) if (!distances.has(next)) distances.set(next, distance + 1);
    const waiting = [...distances].find(([state]) => final[state] && this.#successors[state].has(state));
    this.#enough = Math.max(1, waiting?.[1] ?? Infinity);
  }

  allow(length: number): boolean {
    if (length >= this.#enough) return true;
    while (length >= this.#possible.length && !this.#settled) {
      const before = this.#reached;
      this.#reached = new Set();
      for (const state of before) for (const next of this.#successors[state]) this.#reached.add(next);
      const reached = [...this.#reached];
      this.#possible.push(reached.some((state) => this.#final[state]));
      this.#settled = reached.length === before.size && reached.every((state) => before.has(state));
    }
    return this.#possible[Math.min(length, this.#possible.length - 1)];
  }
}

const lengths = new WeakMap<ChainGraph, Lengths>();

/** Whether some labelling of `length` frames meets the claim. */
export function allowsLength(graph: ChainGraph, length: number): boolean {
  if (!lengths.has(graph)) lengths.set(graph, new Lengths(graph));
  return (lengths.get(graph) as Lengths).allow(length);
}

/** The possible lengths nearest to an impossible one, on each side that has one. */
export function nearestLengths(graph: ChainGraph, length: number): { shorter?: number; longer?: number } {
  let shorter = length - 1;
  while (shorter > 0 && !allowsLength(graph, shorter)) shorter--;
  // Every state can reach a final one, by a path that visits none twice.
  const furthest = length + graph.stateCount;
  let longer = length + 1;
  while (longer <= furthest && !allowsLength(graph, longer)) longer++;
  return { shorter: shorter > 0 ? shorter : undefined, longer: longer <= furthest ? longer : undefined };
}
