/** A program's guards on the host, in log space. With max as the join they score the best symbol, with log-add all. */
import type { ChainProgram } from "./program.ts";

/** Picks an index, given log scores. */
export type Choose = (scores: ArrayLike<number>) => number;

export class Guards {
  readonly program: ChainProgram;
  readonly #join: (a: number, b: number) => number;
  readonly #registers: Float64Array;
  /** The first register of each input, and then of the nodes. */
  readonly #firstRegister: number[] = [1];
  /** Room for the terms of a node, by their number. */
  readonly #termScores: Float64Array[] = [];

  constructor(program: ChainProgram, join: (a: number, b: number) => number) {
    const { cellCounts, nodeStart } = program.graph;
    [this.program, this.#join] = [program, join];
    for (const [input, cells] of cellCounts.entries()) this.#firstRegister.push(this.#firstRegister[input] + cells);
    this.#registers = new Float64Array(this.#firstRegister[cellCounts.length] + nodeStart.length);
    for (let node = 1; node < nodeStart.length; node++) {
      const count = nodeStart[node] - nodeStart[node - 1];
      this.#termScores[count] ??= new Float64Array(count);
    }
  }

  /** The registers, given each variable's log probabilities. Each call reuses the array. */
  evaluate(logs: readonly Float64Array[]): Float64Array {
    const { bindings } = this.program;
    const [registers, join] = [this.#registers.fill(-Infinity, 1), this.#join];
    for (let input = 0; input < bindings.length; input++) {
      const { variable, cellOf } = bindings[input];
      const [values, first] = [logs[variable], this.#firstRegister[input]];
      // Relative to the whole variable, so that a guard that skips it scores 0 under max as under sum.
      let whole = -Infinity;
      for (let k = 0; k < values.length; k++) whole = join(whole, values[k]);
      for (let k = 0; k < values.length; k++)
        registers[first + cellOf[k]] = join(registers[first + cellOf[k]], values[k] - whole);
    }
    return this.#evaluateNodes();
  }

  /** The edges that are open when each of the program's inputs lies in the given cell. */
  openEdges(cells: readonly number[]): number[] {
    this.#registers.fill(-Infinity, 1);
    for (const [input, cell] of cells.entries()) this.#registers[this.#firstRegister[input] + cell] = 0;
    const registers = this.#evaluateNodes();
    const { edgeGuard } = this.program.graph;
    return [...edgeGuard.keys()].filter((edge) => registers[edgeGuard[edge]] > -Infinity);
  }

  /** Confines each variable that a guard reads to one of its cells, by ruling out its other values in `logs`. */
  narrow(guard: number, registers: Float64Array, logs: readonly Float64Array[], choose: Choose): void {
    const { bindings, graph } = this.program;
    const { nodeStart, termLeft, termRight } = graph;
    const firstNode = this.#firstRegister[bindings.length];
    const pending = [guard];
    for (const register of pending) {
      if (register >= firstNode) {
        const first = nodeStart[register - firstNode];
        const scores = this.#termScores[nodeStart[register - firstNode + 1] - first];
        for (let k = 0; k < scores.length; k++)
          scores[k] = registers[termLeft[first + k]] + registers[termRight[first + k]];
        const term = first + choose(scores);
        pending.push(termLeft[term], termRight[term]);
      } else if (register > 0) {
        let input = 0;
        while (this.#firstRegister[input + 1] <= register) input++;
        const { variable, cellOf } = bindings[input];
        const cell = register - this.#firstRegister[input];
        for (let k = 0; k < cellOf.length; k++) if (cellOf[k] !== cell) logs[variable][k] = -Infinity;
      }
    }
  }

  #evaluateNodes(): Float64Array {
    const { nodeStart, termLeft, termRight, cellCounts } = this.program.graph;
    const [registers, join] = [this.#registers, this.#join];
    for (let node = 0, at = this.#firstRegister[cellCounts.length]; node < nodeStart.length - 1; node++, at++) {
      for (let k = nodeStart[node]; k < nodeStart[node + 1]; k++) {
        registers[at] = join(registers[at], registers[termLeft[k]] + registers[termRight[k]]);
      }
    }
    return registers;
  }
}

/** Every choice of one number below each size. */
export function combinations(sizes: Iterable<number>): number[][] {
  let all: number[][] = [[]];
  for (const size of sizes) all = all.flatMap((head) => Array.from({ length: size }, (_, value) => [...head, value]));
  return all;
}
