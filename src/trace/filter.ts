import { lower } from "../automata/lower.ts";
import type { Pfsa } from "../automata/pfsa.ts";
import type { ChainProgram } from "../kernels/program.ts";

/** Less mass than this is dropped, since arithmetic on denormals is slow. A stochastic chain never magnifies it. */
const NEGLIGIBLE = 1e-280;

/** The distribution over an automaton's states, given the frames so far. */
export class Filter {
  readonly #program: ChainProgram;
  readonly #start: number;
  /** The automaton's own number for each of the program's states, and for each edge's source. */
  readonly #states: Int32Array;
  readonly #from: Int32Array;
  /** Where the edges into each of the program's states end. */
  readonly #ends: Int32Array;
  readonly #registers: Float64Array;
  readonly #next: Float64Array;
  /** By the automaton's own state numbers. Each step overwrites it. */
  readonly distribution: Float64Array;

  constructor(pfsa: Pfsa) {
    const { program, states } = lower(pfsa, "all");
    const { cellCounts, nodeStart, edgeFrom, edgeTo } = program.graph;
    this.#program = program;
    this.#start = pfsa.start;
    this.#states = states;
    this.#from = edgeFrom.map((state) => states[state]);
    this.#ends = new Int32Array(states.length);
    for (let edge = 0; edge < edgeTo.length; edge++) this.#ends[edgeTo[edge]] = edge + 1;
    this.#registers = new Float64Array(cellCounts.reduce((a, b) => a + b, nodeStart.length)).fill(1);
    this.#next = new Float64Array(states.length);
    this.distribution = new Float64Array(pfsa.stateCount);
    this.reset();
  }

  reset(): void {
    this.distribution.fill(0)[this.#start] = 1;
  }

  /** Takes each variable's probabilities. */
  step(probabilities: readonly Float64Array[]): void {
    const registers = this.#evaluateGuards(probabilities);
    const { edgeGuard, edgeWeight } = this.#program.graph;
    const from = this.#from;
    const ends = this.#ends;
    const next = this.#next;
    const now = this.distribution;
    let total = 0;
    for (let state = 0, edge = 0; state < next.length; state++) {
      let mass = 0;
      for (const end = ends[state]; edge < end; edge++)
        mass += now[from[edge]] * edgeWeight[edge] * registers[edgeGuard[edge]];
      next[state] = mass;
      total += mass;
    }
    // Dividing keeps rounding from drifting, however long the stream.
    for (let state = 0; state < next.length; state++)
      now[this.#states[state]] = next[state] > NEGLIGIBLE ? next[state] / total : 0;
  }

  #evaluateGuards(probabilities: readonly Float64Array[]): Float64Array {
    const { bindings, graph } = this.#program;
    const { cellCounts, nodeStart, termLeft, termRight } = graph;
    const registers = this.#registers;
    let at = 1;
    for (let input = 0; input < bindings.length; at += cellCounts[input++]) {
      const { variable, cellOf } = bindings[input];
      for (let cell = 0; cell < cellCounts[input]; cell++) registers[at + cell] = 0;
      for (let k = 0; k < cellOf.length; k++) registers[at + cellOf[k]] += probabilities[variable][k];
    }
    for (let node = 1, k = 0; node < nodeStart.length; node++) {
      let sum = 0;
      for (const end = nodeStart[node]; k < end; k++) sum += registers[termLeft[k]] * registers[termRight[k]];
      registers[at++] = sum;
    }
    return registers;
  }
}
