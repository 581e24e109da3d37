/**
 * Single paths through a lowered program: the likeliest (Viterbi) or a random one. Both sweep backward in log space,
 * one with max and one with log-sum-exp, and then walk forward, choosing an edge and a symbol within its guard.
 */
import { TempogradError } from "../errors.ts";
import type { Random } from "../random.ts";
import type { ChainProgram, RowLayout } from "./program.ts";

export interface Path {
  /** [T]: the program's state after each step. */
  readonly states: Int32Array;
  /** For each step, each variable's value. */
  readonly values: readonly number[][];
  /** The log of the product of the path's value probabilities and edge weights. */
  readonly logP: number;
}

/** Gives each variable's log probabilities at a step. Each call may reuse the arrays. */
export type LogProbabilities = (step: number) => readonly Float64Array[];

/** 2 GiB of float64, for the backward sweep. */
const MOST_ENTRIES = 2 ** 28;

function logAdd(a: number, b: number): number {
  const larger = Math.max(a, b);
  return larger === -Infinity ? larger : larger + Math.log1p(Math.exp(Math.min(a, b) - larger));
}

function argmax(scores: ArrayLike<number>): number {
  let best = 0;
  for (let i = 1; i < scores.length; i++) if (scores[i] > scores[best]) best = i;
  return best;
}

/** Reads [T, width] rows of logits or of probabilities. */
export function logProbabilitiesOf(
  { width, variables }: RowLayout,
  rows: ArrayLike<number>,
  input: "logits" | "probs",
): LogProbabilities {
  const logs = variables.map(({ size }) => new Float64Array(size));
  return (step) => {
    for (let v = 0; v < variables.length; v++) {
      const { column, size, kind } = variables[v];
      const [at, out] = [step * width + column, logs[v]];
      if (kind === "sigmoid") out.set(input === "logits" ? [0, rows[at]] : [Math.log1p(-rows[at]), Math.log(rows[at])]);
      else for (let k = 0; k < size; k++) out[k] = input === "logits" ? rows[at + k] : Math.log(rows[at + k]);
      const largest = out[argmax(out)];
      let total = 0;
      for (let k = 0; k < size; k++) total += Math.exp(out[k] - largest);
      const logTotal = Math.log(total);
      for (let k = 0; k < size; k++) out[k] = out[k] - largest - logTotal;
    }
    return logs;
  };
}

class Paths {
  readonly #program: ChainProgram;
  readonly #steps: number;
  /** Gives a step's log probabilities, and sets the registers from them. */
  readonly #visit: LogProbabilities;
  readonly #logWeights: Float64Array;
  readonly #join: (a: number, b: number) => number;
  readonly #registers: Float64Array;
  /** The first register of each input, and then of the nodes. */
  readonly #firstRegister: number[] = [1];
  readonly #edgesFrom: number[][];
  /** [T + 1, states]: the joined score of every way to finish from a state after a number of steps. */
  readonly #toGo: Float64Array;

  constructor(
    program: ChainProgram,
    steps: number,
    logs: LogProbabilities | readonly Float64Array[],
    logWeights: Float64Array,
    join: (a: number, b: number) => number,
  ) {
    const { stateCount: n, cellCounts, nodeStart, edgeFrom, edgeTo, edgeGuard, final } = program.graph;
    if (steps * n > MOST_ENTRIES) {
      throw new TempogradError(
        "limit",
        `${steps} steps × ${n} states is more than the ${MOST_ENTRIES} that a path may span. Split the trajectory.`,
      );
    }
    [this.#program, this.#steps, this.#logWeights, this.#join] = [program, steps, logWeights, join];
    for (const [input, cells] of cellCounts.entries()) this.#firstRegister.push(this.#firstRegister[input] + cells);
    const registers = new Float64Array(this.#firstRegister[cellCounts.length] + nodeStart.length);
    this.#registers = registers;
    this.#edgesFrom = Array.from({ length: n }, () => []);
    for (const [edge, from] of edgeFrom.entries()) this.#edgesFrom[from].push(edge);

    if (typeof logs !== "function") this.#evaluateGuards(logs);
    this.#visit = (step) => (typeof logs === "function" ? this.#evaluateGuards(logs(step)) : logs);

    const toGo = new Float64Array((steps + 1) * n).fill(-Infinity);
    toGo.set(Array.from(final, Math.log), steps * n);
    for (let step = steps - 1; step >= 0; step--) {
      this.#visit(step);
      for (let edge = 0; edge < edgeFrom.length; edge++) {
        const at = step * n + edgeFrom[edge];
        const score = logWeights[edge] + registers[edgeGuard[edge]] + toGo[(step + 1) * n + edgeTo[edge]];
        toGo[at] = join(toGo[at], score);
      }
    }
    this.#toGo = toGo;
  }

  get possible(): boolean {
    return this.#toGo[0] > -Infinity;
  }

  #evaluateGuards(logs: readonly Float64Array[]): readonly Float64Array[] {
    const { nodeStart, termLeft, termRight } = this.#program.graph;
    const { bindings } = this.#program;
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
    for (let node = 0, at = this.#firstRegister[bindings.length]; node < nodeStart.length - 1; node++, at++) {
      for (let k = nodeStart[node]; k < nodeStart[node + 1]; k++) {
        registers[at] = join(registers[at], registers[termLeft[k]] + registers[termRight[k]]);
      }
    }
    return logs;
  }

  /** Confines each variable that a guard reads to one of its cells, by ruling out its other values in `logs`. */
  #narrow(guard: number, logs: readonly Float64Array[], choose: (scores: ArrayLike<number>) => number): void {
    const { bindings, graph } = this.#program;
    const firstNode = this.#firstRegister[bindings.length];
    const pending = [guard];
    for (const register of pending) {
      if (register >= firstNode) {
        const [first, end] = [graph.nodeStart[register - firstNode], graph.nodeStart[register - firstNode + 1]];
        const scores: number[] = [];
        for (let k = first; k < end; k++)
          scores.push(this.#registers[graph.termLeft[k]] + this.#registers[graph.termRight[k]]);
        const term = first + choose(scores);
        pending.push(graph.termLeft[term], graph.termRight[term]);
      } else if (register > 0) {
        const input = this.#firstRegister.findIndex((first) => first > register) - 1;
        const { variable, cellOf } = bindings[input];
        for (let k = 0; k < cellOf.length; k++)
          if (this.#firstRegister[input] + cellOf[k] !== register) logs[variable][k] = -Infinity;
      }
    }
  }

  walk(choose: (scores: ArrayLike<number>) => number): Path {
    const { stateCount, edgeTo, edgeGuard, edgeWeight } = this.#program.graph;
    const states = new Int32Array(this.#steps);
    const values: number[][] = [];
    const logs: Float64Array[] = [];
    let [state, logP] = [0, 0];
    for (let step = 0; step < this.#steps; step++) {
      this.#visit(step).forEach((row, variable) => {
        logs[variable] ??= new Float64Array(row.length);
        logs[variable].set(row);
      });
      const edges = this.#edgesFrom[state];
      const after = (step + 1) * stateCount;
      const edge =
        edges[
          choose(edges.map((e) => this.#logWeights[e] + this.#registers[edgeGuard[e]] + this.#toGo[after + edgeTo[e]]))
        ];
      this.#narrow(edgeGuard[edge], logs, choose);
      values.push(logs.map((scores) => choose(scores)));
      logP += values[step].reduce((sum, value, variable) => sum + logs[variable][value], Math.log(edgeWeight[edge]));
      state = edgeTo[edge];
      states[step] = state;
    }
    return { states, values, logP };
  }
}

/** The likeliest symbols and states together that meet the program's claim, if any do. */
export function likeliestPath(program: ChainProgram, steps: number, logsAt: LogProbabilities): Path | undefined {
  const paths = new Paths(program, steps, logsAt, program.graph.edgeWeight.map(Math.log), Math.max);
  return paths.possible ? paths.walk(argmax) : undefined;
}

/** Draws paths that meet the claim, if any do, in proportion to `logWeights` and to `logs`, which hold at every step. */
export function pathSampler(
  program: ChainProgram,
  steps: number,
  logs: readonly Float64Array[],
  logWeights: Float64Array,
): ((random: Random) => Path) | undefined {
  const paths = new Paths(program, steps, logs, logWeights, logAdd);
  if (!paths.possible) return undefined;
  return (random) =>
    paths.walk((scores) => {
      const largest = scores[argmax(scores)];
      const weights: number[] = [];
      for (let i = 0; i < scores.length; i++) weights.push(Math.exp(scores[i] - largest));
      return random.weighted(weights);
    });
}
