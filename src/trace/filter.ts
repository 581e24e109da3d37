import { lower } from "../automata/lower.ts";
import type { Pfsa } from "../automata/pfsa.ts";
import type { ChainProgram } from "../kernels/program.ts";

/** Less mass than this is dropped, since arithmetic on denormals is slow. A stochastic chain never magnifies it. */
const NEGLIGIBLE = 1e-280;

/** The distribution over an automaton's states, given the frames so far. */
export class Filter {
  readonly #program: ChainProgram;
  readonly #start: number;
  /** Each edge's ends, by the automaton's own state numbers. */
  readonly #from: Int32Array;
  readonly #to: Int32Array;
  readonly #registers: Float64Array;
  readonly #next: Float64Array;
  /** By the automaton's own state numbers. Each step overwrites it. */
  readonly distribution: Float64Array;

  constructor(pfsa: Pfsa) {
    const { program, states } = lower(pfsa, "all");
    const { cellCounts, nodeStart, edgeFrom, edgeTo } = program.graph;
    this.#program = program;
    this.#start = pfsa.start;
    this.#from = edgeFrom.map((state) => states[state]);
    this.#to = edgeTo.map((state) => states[state]);
    this.#registers = new Float64Array(cellCounts.reduce((a, b) => a + b, nodeStart.length));
    this.#next = new Float64Array(pfsa.stateCount);
    this.distribution = new Float64Array(pfsa.stateCount);
    this.reset();
  }

  reset(): void {
    this.distribution.fill(0)[this.#start] = 1;
  }

  /** Takes each variable's log probabilities. */
  step(logs: readonly Float64Array[]): void {
    const { bindings, graph } = this.#program;
    const { cellCounts, nodeStart, termLeft, termRight, edgeGuard, edgeWeight } = graph;
    const [from, to, now] = [this.#from, this.#to, this.distribution];
    const registers = this.#registers.fill(0);
    const next = this.#next.fill(0);
    registers[0] = 1;
    let at = 1;
    for (let input = 0; input < bindings.length; at += cellCounts[input++]) {
      const { variable, cellOf } = bindings[input];
      for (let k = 0; k < cellOf.length; k++) registers[at + cellOf[k]] += Math.exp(logs[variable][k]);
    }
    for (let node = 0; node < nodeStart.length - 1; node++, at++) {
      for (let k = nodeStart[node]; k < nodeStart[node + 1]; k++)
        registers[at] += registers[termLeft[k]] * registers[termRight[k]];
    }
    let total = 0;
    for (let edge = 0; edge < from.length; edge++) {
      const mass = now[from[edge]] * edgeWeight[edge] * registers[edgeGuard[edge]];
      next[to[edge]] += mass;
      total += mass;
    }
    // Dividing keeps rounding from drifting, however long the stream.
    for (let state = 0; state < now.length; state++) now[state] = next[state] > NEGLIGIBLE ? next[state] / total : 0;
  }
}
